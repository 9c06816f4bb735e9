import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import {
  AnyMap,
  decodedMappings,
  LEAST_UPPER_BOUND,
  originalPositionFor,
  type TraceMap,
} from "@jridgewell/trace-mapping";
import type { SourcePosition } from "../../debugger/model.ts";

const MAX_MAP_BYTES = 64 * 2 ** 20;

/** Lines and columns count from 0, as the protocol has them. */
export interface Generated {
  lineNumber: number;
  columnNumber: number;
}

/** How the URLs of one target relate to this machine's files. */
export interface Origin {
  /** What a webpack:// source is relative to. */
  root: string | undefined;
  /** As in launch.json: a pattern with one `*`, and the path that it stands for. */
  overrides: Record<string, string>;
  /** For a page: the file behind a URL, and the text at one. */
  fileOf?(url: URL): string | undefined;
  fetch?(url: URL): Promise<string | undefined>;
}

/** The local file behind a script's or a source's URL, or else the URL as it is. */
export function pathOf(url: string, origin: Origin): string {
  const given = overridden(url, origin);
  if (given) return given;
  const bundled = /^webpack(?:-internal)?:\/\/[^/]*\/(.*)$/.exec(url)?.[1];
  if (bundled && origin.root) return resolve(origin.root, bundled);
  if (/^[a-z]:[\\/]/i.test(url) || !URL.canParse(url)) return url;
  const parsed = new URL(url);
  if (parsed.protocol !== "file:") return origin.fileOf?.(parsed) ?? url;
  try {
    return fileURLToPath(parsed);
  } catch {
    return url;
  }
}

function overridden(url: string, origin: Origin): string | undefined {
  for (const [pattern, target] of Object.entries(origin.overrides)) {
    const [before = "", after] = pattern.split("*");
    if (after === undefined ? url === before : url.startsWith(before) && url.endsWith(after))
      return resolve(
        origin.root ?? "",
        target.replace("*", () => url.slice(before.length, url.length - (after ?? "").length)),
      );
  }
  return undefined;
}

export class SourceMap {
  /** The paths of its sources. */
  readonly files: string[];
  readonly #map: TraceMap;

  private constructor(map: TraceMap, origin: Origin) {
    this.#map = map;
    this.files = map.resolvedSources.map((url, at) => overridden(map.sources[at] ?? "", origin) ?? pathOf(url, origin));
  }

  /** Undefined where the map is missing or malformed, which leaves the script as it is. */
  static async load(reference: string, scriptUrl: string, origin: Origin): Promise<SourceMap | undefined> {
    try {
      const inline = reference.startsWith("data:");
      const url = inline ? undefined : new URL(reference, scriptUrl);
      const text = url ? await textAt(url, origin) : dataOf(reference);
      return text
        ? new SourceMap(new AnyMap(text.replace(/^\)\]\}.*\n/, ""), url?.href ?? scriptUrl), origin)
        : undefined;
    } catch {
      return undefined;
    }
  }

  original({ lineNumber, columnNumber }: Generated): SourcePosition | undefined {
    const at = { line: lineNumber + 1, column: columnNumber };
    const before = originalPositionFor(this.#map, at);
    const { source, line } =
      before.source === null ? originalPositionFor(this.#map, { ...at, bias: LEAST_UPPER_BOUND }) : before;
    const file = source === null ? undefined : this.files[this.#map.resolvedSources.indexOf(source)];
    return file === undefined || line === null ? undefined : { file, line };
  }

  /** Where the code of this line begins, or that of the next line which has any. */
  generated({ file, line }: SourcePosition): Generated | undefined {
    let best: (Generated & { line: number }) | undefined;
    for (const [lineNumber, segments] of decodedMappings(this.#map).entries())
      for (const [columnNumber, source, from] of segments) {
        if (source === undefined || from === undefined || from + 1 < line || this.files[source] !== file) continue;
        if (!best || from < best.line) best = { lineNumber, columnNumber, line: from };
      }
    return best && { lineNumber: best.lineNumber, columnNumber: best.columnNumber };
  }

  content(file: string): string | undefined {
    return this.#map.sourcesContent?.[this.files.indexOf(file)] ?? undefined;
  }
}

function dataOf(url: string): string {
  const comma = url.indexOf(",");
  const data = url.slice(comma + 1);
  return url.slice(0, comma).endsWith(";base64") ? Buffer.from(data, "base64").toString() : decodeURIComponent(data);
}

/** A target names its maps, so none is sought on a share or a server of its choosing. */
async function textAt(url: URL, origin: Origin): Promise<string | undefined> {
  if (url.protocol !== "file:") return origin.fetch?.(url);
  if (url.host || /^\/[\\/?]/.test(decodeURIComponent(url.pathname))) return undefined;
  const file = await stat(url);
  return file.isFile() && file.size <= MAX_MAP_BYTES ? readFile(url, "utf8") : undefined;
}

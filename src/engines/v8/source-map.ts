import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { isAbsolute, posix, resolve } from "node:path";
import { unescape as unescapeUrl } from "node:querystring";
import { fileURLToPath } from "node:url";
import {
  AnyMap,
  decodedMappings,
  LEAST_UPPER_BOUND,
  originalPositionFor,
  type TraceMap,
  traceSegment,
} from "@jridgewell/trace-mapping";
import type { SourcePosition } from "../../target/model.ts";
import type { V8Settings } from "./settings.ts";

export const MAX_MAP_BYTES = 64 * 2 ** 20;
/** Decoded, a line or a segment takes many times the room that it does in the file. */
const MAX_MAPPINGS_LENGTH = 16 * 2 ** 20;
const MAX_LINES = 2_000_000;
const ROOT_VARIABLE = /\$\{(?:webRoot|workspaceFolder|workspaceRoot)\}/g;

export class MapTooLarge extends Error {
  constructor(limit = `${MAX_MAP_BYTES / 2 ** 20} MiB`) {
    super(`its source map is too large: the limit is ${limit}`);
  }
}

/** Lines and columns count from 0, as the protocol has them. */
export interface Generated {
  lineNumber: number;
  columnNumber: number;
}

export interface Stretch {
  start: Generated;
  end: Generated;
}

/** How the URLs of one target relate to this machine's files. */
export interface Origin {
  /** What a webpack:// source is relative to. */
  root: string | undefined;
  /** As in launch.json: a pattern with `*`, and the path that it stands for. */
  overrides: Record<string, string>;
  /** launch.json's remoteRoot and localRoot. */
  remote?: { folder: string; local: string };
  /** launch.json's: the files that steps pass over, besides those of packages. */
  skipFiles?: string[];
  /** A page from a server has no business naming a map on this machine's disk. */
  readonly served?: boolean;
  /** For a page: the file behind a URL, and the text at one. */
  fileOf?(url: URL): string | undefined;
  fetch?(url: URL): Promise<string | undefined>;
}

/** The local file behind a script's or a source's URL, or else the URL as it is. */
export function pathOf(url: string, origin: Origin): string {
  const given = overriddenPath(url, origin);
  if (given) return given;
  const bundled = /^webpack(?:-internal)?:\/\/[^/]*\/([^?]*)/.exec(url)?.[1];
  if (bundled && origin.root) return resolve(origin.root, bundled);
  const mounted = localPath(url, origin);
  if (mounted) return mounted;
  if (/^[a-z]:[\\/]/i.test(url) || !URL.canParse(url)) return url;
  const parsed = new URL(url);
  if (parsed.protocol !== "file:") return origin.fileOf?.(parsed) ?? url;
  try {
    return fileURLToPath(parsed);
  } catch {
    return url;
  }
}

/** For a file under the origin's remote folder, which may be another system's. */
function localPath(url: string, { remote }: Origin): string | undefined {
  if (!remote) return undefined;
  const plain = (path: string) =>
    posix.normalize(`/${path.replaceAll("\\", "/")}/`).replace(/^\/[A-Z]:/, (drive) => drive.toLowerCase());
  const [path, folder] = [
    plain(url.startsWith("file:") ? unescapeUrl(url.slice("file:".length)) : url),
    plain(remote.folder),
  ];
  return /^(?:file:|[\\/]|[a-z]:[\\/])/i.test(url) && path.startsWith(folder)
    ? resolve(remote.local, path.slice(folder.length))
    : undefined;
}

function overriddenPath(url: string, origin: Origin): string | undefined {
  const path = overridden(url, origin.overrides)?.replace(ROOT_VARIABLE, () => origin.root ?? ".");
  // A pattern as wide as `/*` is meant for a server's paths, and would move the project's own files.
  const isThere = (file: string) => isAbsolute(file) && !isShare(file) && existsSync(file);
  const file = path === undefined ? undefined : resolve(origin.root ?? "", path);
  return file && !origin.served && isThere(url) && !isThere(file) ? undefined : file;
}

/** Windows connects to a server, or opens a device, for such a path. */
export function isShare(path: string): boolean {
  return /^[\\/](?:[\\/]|\?\?)/.test(path);
}

/** A source on a share that the program is not on gets a name that is no path, so nothing opens it. */
function offShares(file: string, { root }: Origin): string {
  const shareOf = (path: string) =>
    path
      .toLowerCase()
      .split(/[\\/]+/, 3)
      .join("/");
  if (!isShare(file) || (root && isShare(root) && shareOf(root) === shareOf(file))) return file;
  return `share:${file.replaceAll("\\", "/")}`;
}

export class SourceMap {
  /** The paths of its sources. */
  readonly files: string[];

  private constructor(
    private readonly map: TraceMap,
    origin: Origin,
  ) {
    this.files = map.resolvedSources.map((url, at) =>
      offShares(overriddenPath(map.sources[at] ?? "", origin) ?? pathOf(url, origin), origin),
    );
  }

  /** Undefined where the map is missing or malformed. Without one, the script stays as it is. */
  static async load(
    reference: string,
    scriptUrl: string,
    origin: Origin,
  ): Promise<SourceMap | MapTooLarge | undefined> {
    try {
      const inline = reference.startsWith("data:");
      const url = inline ? undefined : new URL(reference, scriptUrl);
      const text = url ? await textAt(url, origin) : dataOf(reference);
      if (!text) return undefined;
      if (text.length > MAX_MAP_BYTES) throw new MapTooLarge();
      const json = JSON.parse(text.replace(/^\)\]\}.*\n/, ""));
      if (!isBounded(json)) return undefined;
      const map = new AnyMap(json, url?.href ?? scriptUrl);
      const hasSource = ([, source]: readonly number[]) => source !== undefined && source in map.sources;
      return decodedMappings(map).some((line) => line.some(hasSource)) ? new SourceMap(map, origin) : undefined;
    } catch (error) {
      return error instanceof MapTooLarge ? error : undefined;
    }
  }

  original({ lineNumber, columnNumber }: Generated): SourcePosition | undefined {
    const at = { line: lineNumber + 1, column: columnNumber };
    const before = originalPositionFor(this.map, at);
    const { source, line } =
      before.source === null ? originalPositionFor(this.map, { ...at, bias: LEAST_UPPER_BOUND }) : before;
    const file = source === null ? undefined : this.files[this.map.resolvedSources.indexOf(source)];
    return file === undefined || line === null || line < 1 ? undefined : { file, line };
  }

  /** Whether it has places on lines that a script of so many lines lacks, and so is another script's. */
  outruns(lineCount: number): boolean {
    return decodedMappings(this.map).findLastIndex((segments) => segments.length > 0) > lineCount;
  }

  /** The column, from 0, that a place has in its source. */
  originalColumn({ lineNumber, columnNumber }: Generated): number | undefined {
    return traceSegment(this.map, lineNumber, columnNumber)?.[3];
  }

  get hasNames(): boolean {
    return this.map.names.length > 0;
  }

  /** What the source calls the identifier that begins exactly here. */
  nameAt({ lineNumber, columnNumber }: Generated): string | undefined {
    const [column, , , , index] = traceSegment(this.map, lineNumber, columnNumber) ?? [];
    const name = column === columnNumber && index !== undefined ? this.map.names[index] : undefined;
    return typeof name === "string" ? name : undefined;
  }

  /** The stretches of code that come from this line, or from the next line which has any. */
  generated({ file, line }: SourcePosition): Stretch[] {
    let nearest = Number.POSITIVE_INFINITY;
    let stretches: Stretch[] = [];
    for (const [lineNumber, segments] of decodedMappings(this.map).entries()) {
      let open: Stretch | undefined;
      for (const [columnNumber, source = -1, from = -1] of segments) {
        if (from + 1 < line || from > nearest || this.files[source] !== file) {
          if (open) open.end = { lineNumber, columnNumber };
          open = undefined;
        } else if (from < nearest || !open) {
          if (from < nearest) [nearest, stretches] = [from, []];
          open = { start: { lineNumber, columnNumber }, end: { lineNumber: lineNumber + 1, columnNumber: 0 } };
          stretches.push(open);
        }
      }
    }
    return stretches;
  }

  content(file: string): string | undefined {
    const text = this.map.sourcesContent?.[this.files.indexOf(file)];
    return typeof text === "string" ? text : undefined;
  }
}

interface RawMap {
  mappings?: unknown;
  names?: unknown;
  sections?: { offset: { line: number }; map: RawMap }[];
}

/** A few bytes can ask for a billion lines. Sections within sections are refused. */
function isBounded(json: RawMap): boolean {
  let length = 0;
  return (json.sections ?? [{ offset: { line: 0 }, map: json }]).every(({ offset, map }) => {
    if (typeof map.mappings !== "string" || "sections" in map || !Array.isArray(map.names ?? [])) return false;
    length += map.mappings.length;
    if (length > MAX_MAPPINGS_LENGTH) throw new MapTooLarge(`${MAX_MAPPINGS_LENGTH / 2 ** 20} MiB of mappings`);
    if (!Number.isInteger(offset.line) || offset.line < 0) return false;
    if (offset.line + map.mappings.split(";", MAX_LINES).length < MAX_LINES) return true;
    throw new MapTooLarge(`${MAX_LINES} lines`);
  });
}

function dataOf(url: string): string {
  const comma = url.indexOf(",");
  const data = url.slice(comma + 1);
  return url.slice(0, comma).endsWith(";base64") ? Buffer.from(data, "base64").toString() : decodeURIComponent(data);
}

/** A target names its maps, so none is sought on a share or a server of its choosing. */
async function textAt(url: URL, origin: Origin): Promise<string | undefined> {
  if (url.protocol !== "file:") return origin.fetch?.(url);
  if (origin.served || url.host || /^\/[\\/?]/.test(decodeURIComponent(url.pathname))) return undefined;
  const path = localPath(url.href, origin) ?? url;
  const file = await stat(path);
  if (file.isFile() && file.size > MAX_MAP_BYTES) throw new MapTooLarge();
  return file.isFile() && file.size > 0 ? readFile(path, "utf8") : undefined;
}

// sourceMapPathOverrides, as launch.json has them.
type Overrides = Record<string, string>;

/** What launch.json's node type passes on. Its reader has checked the types. */
interface NodeSources {
  sourceMapPathOverrides?: Overrides;
  skipFiles?: string[];
  localRoot?: string;
  remoteRoot?: string;
}

export function nodeOrigin(root: string, options: NodeSources, node: V8Settings["node"]): Origin {
  const { skipFiles, localRoot: local = root, remoteRoot: folder } = options;
  return { root, overrides: overridesOf(options, node), skipFiles, remote: folder ? { folder, local } : undefined };
}

/** A launch's own replace those of the configuration, pattern by pattern. */
export function overridesOf(options: { sourceMapPathOverrides?: Overrides }, node: V8Settings["node"]): Overrides {
  return { ...node?.sourceMapPathOverrides, ...options.sourceMapPathOverrides };
}

/** What the longest pattern that fits makes of a source. `*` is carried over to the path, and `?:*` is dropped. */
export function overridden(source: string, overrides: Overrides): string | undefined {
  for (const [pattern, path] of Object.entries(overrides).sort(([a], [b]) => b.length - a.length)) {
    const carried = captured(pattern, source);
    if (carried !== undefined) return path.replace("*", () => carried);
  }
  return undefined;
}

/** No regular expression is built, so no pattern can be slow. */
function captured(pattern: string, source: string): string | undefined {
  const [first = "", ...rest] = pattern.split(/(\?:\*|\*)/);
  if (!source.startsWith(first)) return undefined;
  let from = first.length;
  let carried: string | undefined;
  for (let part = 0; part < rest.length; part += 2) {
    const literal = rest[part + 1] ?? "";
    const at = part + 2 === rest.length ? source.length - literal.length : source.indexOf(literal, from);
    if (at < from || !source.startsWith(literal, at)) return undefined;
    if (rest[part] === "*") carried ??= source.slice(from, at);
    from = at + literal.length;
  }
  return from === source.length ? (carried ?? "") : undefined;
}

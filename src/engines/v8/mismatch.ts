// Whether the lines that a script gives are those of the file on the disk.
import { readFile, stat } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { splitLines } from "../../base/strings.ts";
import { decodeText } from "../../base/text.ts";
import { MAX_SOURCE_BYTES } from "../../symbols/source.ts";
import { isShare, type SourceMap } from "./source-map.ts";

/** Follows the name of a source whose compiled text runs with no map. */
export const COMPILED = " (compiled)";
export const NEEDS_COMPILING = /\.(?:[cm]?ts|[jt]sx|vue|svelte|coffee)$/i;

export const NO_MAP =
  "This file was compiled with no source map, so its lines are those of the compiled text. Turn on sourceMap for the compiler, and run it again.";
export const UNUSED_MAP =
  "This script's source map is missing or does not fit it, so these are the compiled lines. Build it again with its map.";
const CHANGED =
  "The source file has changed since it was compiled, so its lines on the disk may not be these. Build it again.";

/** File times are no finer than this everywhere, and a checkout writes sources and scripts in any order. */
const CLOCK_SLACK_MS = 2000;

const statOf = (path: string) => (isAbsolute(path) && !isShare(path) ? stat(path).catch(() => undefined) : undefined);

/** It is only compared and searched. A script can name any file, so this is never shown. */
export async function textOnDisk(path: string): Promise<string | undefined> {
  const file = await statOf(path);
  if (!file?.isFile() || file.size === 0 || file.size > MAX_SOURCE_BYTES) return undefined;
  return readFile(path).then(
    (bytes) => decodeText(bytes, "utf-8"),
    () => undefined,
  );
}

/** For a source of a script's map: by the text that the map carries, or else by the files' times. */
export async function staleness(source: string, script: string, map: SourceMap): Promise<string | undefined> {
  const compiled = map.content(source);
  if (compiled === undefined) {
    const [written = 0, built = Infinity] = [(await statOf(source))?.mtimeMs, (await statOf(script))?.mtimeMs];
    return written > built + CLOCK_SLACK_MS ? CHANGED : undefined;
  }
  const lines = (text: string) => splitLines(text.replace(/^\ufeff/, "").trimEnd()).join("\n");
  const now = await textOnDisk(source);
  return now !== undefined && lines(now) !== lines(compiled) ? CHANGED : undefined;
}

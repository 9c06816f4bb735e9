// A target's symbols can name any file, so source is read only under permitted folders. A name is never opened as it
// stands: on Windows even a look at a network path would send the user's credentials there.
import { constants, lstatSync } from "node:fs";
import { open, realpath } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import type { CallContext } from "../base/async.ts";
import { RingsideError } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { splitLines } from "../base/strings.ts";
import { DEFAULT_ENCODING, decodeText } from "../base/text.ts";
import { isCompiledVersion, type SourceChecksum } from "../formats/pdb/identity.ts";
import { FolderIndex } from "./folder-index.ts";
import { isInstalled } from "./library-sources.ts";
import { SourceDownloads } from "./source-download.ts";

export const MAX_SOURCE_BYTES = 8 * 1024 * 1024;
const CLOCK_TICK_MS = 50;
const MAX_SEGMENTS = 64;
const MAX_MENTIONS = 10_000;

export interface SourceText {
  /** Where it was found. */
  path: string;
  lines: string[];
  /** The symbols were made from another version of the file. */
  differs?: boolean;
}

/** Finds and reads the source files of one session. */
export class SourceFiles {
  readonly #index = new FolderIndex();
  /** By path, whether it is a library's. */
  readonly #mentioned = new Map<string, boolean>();
  readonly #found = new Map<string, string>();
  /** Steps show the same file again and again. */
  #last: { request: string; stamp: string; text: SourceText } | undefined;

  readonly #downloads: SourceDownloads;

  constructor(
    private readonly encoding = DEFAULT_ENCODING,
    hosts: readonly URL[] = [],
  ) {
    this.#downloads = new SourceDownloads(hosts, MAX_SOURCE_BYTES);
  }

  /** Notes a path that the target's symbols gave. */
  mention(file: string, isLibrary = false): void {
    if (this.#mentioned.size < MAX_MENTIONS) this.#mentioned.set(file, isLibrary);
  }

  /** Stacks show only a file's last name: this gives back the path behind it, if there is just one. */
  expand(name: string): string {
    const wanted = segmentsOf(name);
    if (wanted.length === 0 || isAbsolute(name)) return name;
    const matches = preferring(
      [...this.#mentioned.keys()].filter((file) => commonEnding(segmentsOf(file), wanted) === wanted.length),
      (file) => !this.#mentioned.get(file),
    );
    return (matches.length === 1 && matches[0]) || name;
  }

  /** `file` may be a path of another machine: the file under `folders` with the longest common ending is read. */
  async read(file: string, folders: string[], checksum?: SourceChecksum): Promise<SourceText> {
    const request = [file, checksum?.digest.join(), ...folders].join("\0");
    const last = this.#last;
    if (last?.request === request && last.stamp === stampOf(last.text.path)) return last.text;

    const permitted = [...new Set(await realPaths(folders))];
    const key = [file, ...permitted].join("\0");
    const known = this.#found.get(key);
    const path = (known && (await confined(known, permitted))) || (await this.#find(file, permitted));
    this.#found.set(key, path);
    const stamp = stampOf(path);
    const text = this.#decode(path, await readBounded(path), checksum);
    this.#last = stamp === undefined ? undefined : { request, stamp, text };
    return text;
  }

  /** From the address that a PDB gives for a file. */
  async fetch(url: string, checksum: SourceChecksum | undefined, call: CallContext): Promise<SourceText> {
    return this.#decode(url, await this.#downloads.read(url, call), checksum);
  }

  #decode(path: string, bytes: Buffer, checksum: SourceChecksum | undefined): SourceText {
    const decoded = decodeText(bytes, this.encoding);
    if (decoded.includes("\0"))
      throw unavailable(
        "The file is not text.",
        path,
        "For UTF-16 with no byte order mark, the server needs --encoding.",
      );
    return { path, lines: splitLines(decoded), differs: checksum && !isCompiledVersion(bytes, checksum) };
  }

  async #find(file: string, folders: string[]): Promise<string> {
    const exact = isAbsolute(file) && isUnder(file, folders) && (await confined(file, folders));
    if (exact) return exact;

    const wanted = segmentsOf(file);
    const endings = wanted.map((_, start) => wanted.slice(start));
    const appended = endings.flatMap((ending) => folders.map((folder) => join(folder, ...ending)));
    // A file of the project's may well have the name of a library's, and be in a `src` too.
    const least = this.#mentioned.get(file) ? Math.min(wanted.at(-2) === "src" ? 3 : 2, wanted.length) : 1;
    const search = async (paths: string[]) => {
      const real = await Promise.all(paths.map((path) => confined(path, folders)));
      return paths.flatMap((path, at) => {
        const found = real[at];
        const score = commonEnding(segmentsOf(path), wanted);
        return found && score >= least ? [{ path: found, score }] : [];
      });
    };
    const [direct] = (await search(appended)).sort((a, b) => b.score - a.score);
    if (direct?.score === wanted.length) return direct.path;

    const deeper = await search(await this.#index.named(wanted.at(-1) ?? "", folders));
    const best = Math.max(0, ...deeper.map(({ score }) => score));
    if (direct && direct.score >= best) return direct.path;
    const equal = [...new Set(deeper.filter(({ score }) => score === best).map(({ path }) => path))];
    const own = preferring(equal, (path) => !isInstalled(path));
    // The program's own folders come first, and then those that hold other projects too.
    const nearest = folders.find((folder) => own.some((path) => isInside(folder, path))) ?? "";
    const [first, ...rivals] = preferring(own, (path) => isInside(nearest, path));
    if (first === undefined) throw unavailable("No such source file is under the permitted folders.", file);
    if (rivals.length === 0) return first;
    throw new RingsideError("SOURCE_UNAVAILABLE", "Several files match that name equally well.", {
      detail: [first, ...rivals].join("\n"),
      next: "Give debug_source the whole path of one.",
    });
  }
}

function preferring(paths: string[], isPreferred: (path: string) => boolean): string[] {
  return paths.some(isPreferred) ? paths.filter(isPreferred) : paths;
}

/** The paths that share the longest ending with `file`: of those, the project's own if there are any. */
export function bestMatches(file: string, paths: string[]): string[] {
  const wanted = segmentsOf(file);
  const scores = paths.map((path) => commonEnding(segmentsOf(path), wanted));
  const best = scores.reduce((most, score) => Math.max(most, score), 1);
  return preferring(
    paths.filter((_, at) => scores[at] === best),
    (path) => !isInstalled(path),
  );
}

/** Those of `folders` that are one of `roots` or under one, also with their links followed. No other is looked at. */
export async function foldersWithin(folders: string[], roots: string[]): Promise<string[]> {
  const realRoots = await realPaths(roots);
  const named = folders.filter((folder) => isUnder(folder, [...roots, ...realRoots]));
  return (await realPaths(named)).filter((folder) => isUnder(folder, realRoots));
}

/** The names after the last `..`, drive or URL scheme, in either system's spelling. */
function segmentsOf(path: string): string[] {
  const names = path.split(/[\\/]/).filter((name) => name !== "" && name !== ".");
  const start = names.findLastIndex((name) => name === ".." || name.includes(":")) + 1;
  return names.slice(start).slice(-MAX_SEGMENTS);
}

/** Case is ignored: compilers for Windows often record paths in lower case. */
function commonEnding(a: string[], b: string[]): number {
  const most = Math.min(a.length, b.length);
  let count = 0;
  while (count < most && a.at(-1 - count)?.toLowerCase() === b.at(-1 - count)?.toLowerCase()) count++;
  return count;
}

function isUnder(path: string, folders: string[]): boolean {
  return folders.some((folder) => isInside(folder, path));
}

async function realPaths(paths: string[]): Promise<string[]> {
  const results = await Promise.allSettled(paths.map((path) => realpath(path)));
  return results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
}

/** The path with its links followed, if it exists and is still under one of the folders. */
async function confined(path: string, folders: string[]): Promise<string | undefined> {
  return (await realPaths([path])).find((real) => isUnder(real, folders));
}

/** Changes whenever the file is written or replaced. Undefined while it is so new that the clock might not show that. */
function stampOf(path: string): string | undefined {
  try {
    const { dev, ino, size, ctimeMs } = lstatSync(path);
    return Date.now() - ctimeMs < CLOCK_TICK_MS ? undefined : `${dev} ${ino} ${size} ${ctimeMs}`;
  } catch {
    return undefined;
  }
}

function unavailable(message: string, path: string, next?: string): RingsideError {
  return new RingsideError("SOURCE_UNAVAILABLE", message, { detail: path, next });
}

async function readBounded(path: string): Promise<Buffer> {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer. Windows has neither flag.
  const flags = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);
  const next = "Name a text file that this user may read.";
  const handle = await open(path, flags).catch(() => {
    throw unavailable("The source file cannot be opened.", path, next);
  });
  try {
    const stats = await handle.stat();
    if (!stats.isFile()) throw unavailable("That is not a regular file.", path, next);
    if (stats.size > MAX_SOURCE_BYTES)
      throw unavailable(`The file is larger than ${MAX_SOURCE_BYTES / 2 ** 20} MiB.`, path, "Read it by other means.");
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(stats.size), 0, stats.size, 0);
    return buffer.subarray(0, bytesRead);
  } finally {
    await handle.close();
  }
}

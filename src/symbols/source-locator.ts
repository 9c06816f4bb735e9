import { isAbsolute } from "node:path";
import { RingsideError } from "../base/errors.ts";
import { bestMatches, SourceFiles } from "./source.ts";

const MAX_SPELLINGS = 200;

/** Turns the file of a breakpoint, which may be just a name, into the path that a debugger knows it by. */
export class SourceLocator {
  readonly #files = new SourceFiles();

  constructor(private readonly folders: () => Promise<string[]>) {}

  /** A file that is not found is passed on as it was written: the program may have been built elsewhere. */
  async locate(file: string, line: number): Promise<{ path: string } | { why: string }> {
    try {
      const { path, lines } = await this.#files.read(file, await this.folders());
      if (isAbsolute(file) && file !== path) return { path: file };
      if (line > lines.length) return { why: `the file has only ${lines.length} lines` };
      return { path };
    } catch (error) {
      if (!(error instanceof RingsideError)) throw error;
      const rivals = error.detail?.split("\n") ?? [];
      return rivals.length > 1 && !isAbsolute(file)
        ? { why: `several files match: ${rivals.join(", ")}` }
        : { path: file };
    }
  }

  /** Those of the `recorded` paths that stand for this file: they lead back to it, and end most like it. */
  async spellingsOf(file: string, recorded: string[], isLibrary: (path: string) => boolean): Promise<string[]> {
    if (recorded.length === 0) return [];
    const folders = await this.folders();
    const find = async (name: string) => (await this.#files.read(name, folders).catch(() => undefined))?.path;
    const own = await find(file);
    // A library's file is not under the folders, and is known by the ending that was given.
    if (own === undefined) return recorded.filter((path) => path.replaceAll("\\", "/").endsWith(`/${file}`));
    const candidates = recorded.filter((path) => !isLibrary(path)).slice(0, MAX_SPELLINGS);
    const found = await Promise.all(candidates.map(find));
    return bestMatches(
      own,
      candidates.filter((_, at) => found[at] === own),
    );
  }

  /** Of a file under the folders. */
  async linesOf(file: string): Promise<string[] | undefined> {
    return (await this.#files.read(file, await this.folders()).catch(() => undefined))?.lines;
  }
}

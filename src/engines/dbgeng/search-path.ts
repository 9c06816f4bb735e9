import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { createScratch, removeScratch } from "../../platform/scratch.ts";
import { isPortable } from "./dump/reachable.ts";
import type { Link } from "./link.ts";

/** The engine splits its paths at `;` and expands `%name%`. */
const MISREAD = /[;%]/;
/** Leaves room for a file's name within Windows' 260 characters. */
const MAX_FOLDER = 200;

/** The folders in which the engine looks for images and PDBs: only those where a checked file was found. */
export class SearchPath {
  readonly #link: Link;
  readonly #folders = new Map<string, string>();
  #aliases: string | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  async add(folders: string[]): Promise<void> {
    const known = this.#folders.size;
    for (const folder of folders)
      if (!this.#folders.has(folder)) this.#folders.set(folder, this.#link.runtime.toWindows(await this.#safe(folder)));
    if (this.#folders.size > known)
      await this.#link.call("setSearchPath", { path: [...this.#folders.values()].join(";") });
  }

  async dispose(): Promise<void> {
    if (this.#aliases) await removeScratch(this.#aliases);
  }

  async #safe(folder: string): Promise<string> {
    if (isPortable(folder) && !MISREAD.test(folder) && folder.length <= MAX_FOLDER) return folder;
    this.#aliases ??= await createScratch();
    const alias = join(this.#aliases, String(this.#folders.size));
    // A junction needs no privilege on Windows.
    await symlink(folder, alias, "junction");
    return alias;
  }
}

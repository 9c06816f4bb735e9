import { mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Link } from "./link.ts";

/** The engine splits its paths at `;`, reads `*` as a store, expands `%name%` and trims spaces. */
const MISREAD = /[;*%"\\]|\s$/;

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
    if (this.#aliases) await rm(this.#aliases, { recursive: true, force: true });
  }

  async #safe(folder: string): Promise<string> {
    if (!MISREAD.test(this.#link.runtime.wine ? folder : folder.replaceAll("\\", "/"))) return folder;
    this.#aliases ??= await mkdtemp(join(tmpdir(), "ringside-symbols-"));
    const alias = join(this.#aliases, String(this.#folders.size));
    // A junction needs no privilege on Windows.
    await symlink(folder, alias, "junction");
    return alias;
  }
}

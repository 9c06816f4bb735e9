import { readdir } from "node:fs/promises";
import { join } from "node:path";

/** A permitted folder may be a whole home folder, and a stop must not wait for all of it to be listed. */
const LIMITS = { entries: 50_000, folders: 1500 };
const FRESH_MS = 30_000;
const BATCH = 32;

type PathsByName = Map<string, string[]>;

/** Finds files by name under folders, nearest first. It follows no links, and skips hidden folders and node_modules. */
export class FolderIndex {
  readonly #listings = new Map<string, { made: number; paths: Promise<PathsByName> }>();

  /** Case is ignored. */
  async named(name: string, folders: string[]): Promise<string[]> {
    const listings = await Promise.all(folders.map((folder) => this.#listing(folder)));
    return listings.flatMap((paths) => paths.get(name.toLowerCase()) ?? []);
  }

  #listing(folder: string): Promise<PathsByName> {
    const known = this.#listings.get(folder);
    if (known && performance.now() - known.made < FRESH_MS) return known.paths;
    const paths = list(folder);
    this.#listings.set(folder, { made: performance.now(), paths });
    return paths;
  }
}

async function list(root: string): Promise<PathsByName> {
  const paths: PathsByName = new Map();
  const queue = [root];
  const read = async (folder: string) => ({
    folder,
    entries: await readdir(folder, { withFileTypes: true }).catch(() => []),
  });
  let [folders, seen] = [0, 0];
  while (queue.length > 0 && folders < LIMITS.folders && seen < LIMITS.entries) {
    for (const { folder, entries } of await Promise.all(queue.splice(0, BATCH).map(read))) {
      folders++;
      for (const entry of entries) {
        if (++seen > LIMITS.entries) break;
        const name = entry.name.toLowerCase();
        const path = join(folder, entry.name);
        if (entry.isFile()) paths.set(name, [...(paths.get(name) ?? []), path]);
        else if (entry.isDirectory() && !name.startsWith(".") && name !== "node_modules") queue.push(path);
      }
    }
  }
  return paths;
}

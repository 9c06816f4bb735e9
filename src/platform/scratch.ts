import { mkdir, mkdtemp, readdir, rm } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { messageOf, RingsideError } from "../errors.ts";
import { cacheFolder } from "./folders.ts";
import { isRunning } from "./is-running.ts";

/** A private folder on disk, as the temporary one may be in memory. Those of processes that have ended go first. */
export async function createScratch(): Promise<string> {
  // A process id means nothing to another machine, or to Wine, that shares the cache.
  const parent = join(cacheFolder(), "scratch", `${process.platform}-${hostname().replace(/\W/g, "_")}`);
  try {
    await mkdir(parent, { recursive: true });
    for (const name of await readdir(parent)) {
      const owner = /^(\d+)-/.exec(name)?.[1];
      if (owner && !isRunning(Number(owner))) await removeScratch(join(parent, name));
    }
    return await mkdtemp(join(parent, `${process.pid}-`));
  } catch (error) {
    throw new RingsideError("WRITE_FAILED", `No scratch folder can be made in ${parent}.`, {
      next: "Make that folder writable, or set RINGSIDE_HOME to one that is.",
      detail: messageOf(error),
    });
  }
}

/** Links are removed, not followed. What is still in use stays for a later process to remove. */
export function removeScratch(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
}

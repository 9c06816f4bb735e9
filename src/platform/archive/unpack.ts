import { mkdir, statfs } from "node:fs/promises";
import { messageOf, RingsideError } from "../../errors.ts";
import { withBinaryFile } from "../binary-file.ts";
import type { Job } from "../job.ts";
import { type ArchiveLimits, Budget, DEFAULT_LIMITS } from "./budget.ts";
import { damaged, refused } from "./refusal.ts";

const SIGNATURES = new Map<string, "cab" | "zip">([
  ["MSCF", "cab"],
  ["PK\x03\x04", "zip"],
  ["PK\x05\x06", "zip"],
]);

/** The kind of archive that begins with these bytes. */
export function archiveKind(start: Buffer): "cab" | "zip" | undefined {
  return SIGNATURES.get(start.toString("latin1", 0, 4));
}

/**
 * Unpacks a zip or a cab into `folder` and returns the paths of the files. Links are left out, and names that Windows
 * cannot hold are changed. After a failure `folder` may hold a part of the files; removing it is the caller's work.
 */
export function unpackArchive(
  file: string,
  folder: string,
  job: Job,
  limits: Partial<ArchiveLimits> = {},
): Promise<string[]> {
  return withBinaryFile(file, async (archive) => {
    const kind = archiveKind(await archive.read(0, 4));
    if (!kind) throw refused("it is neither a zip nor a cab");
    await mkdir(folder, { recursive: true }).catch((error) => {
      throw new RingsideError("WRITE_FAILED", "The folder to unpack into cannot be made.", {
        detail: messageOf(error),
      });
    });
    const budget = new Budget({ ...DEFAULT_LIMITS, ...limits }, archive.size, await freeSpace(folder), job);
    const unpacking =
      kind === "cab"
        ? (await import("./cab.ts")).unpackCab(archive, folder, budget)
        : (await import("./zip.ts")).unpackZip(file, folder, budget);
    return unpacking.catch((error) => {
      throw error instanceof RingsideError ? error : damaged(messageOf(error));
    });
  });
}

/** Unlimited where the file system does not tell. */
async function freeSpace(folder: string): Promise<number> {
  const disk = await statfs(folder).catch(() => undefined);
  return disk?.blocks ? disk.bavail * disk.bsize : Number.POSITIVE_INFINITY;
}

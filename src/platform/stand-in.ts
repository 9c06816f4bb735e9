import { constants } from "node:fs";
import { access, copyFile, link, rm, symlink } from "node:fs/promises";

/** Makes a file reachable by a second path. Windows grants symbolic links to few users, and hard links within a volume. */
export function makeStandIn(file: string, standIn: string): Promise<void> {
  return symlink(file, standIn, "file")
    .then(() => access(standIn))
    .catch(() => rm(standIn, { force: true }).then(() => link(file, standIn)))
    .catch(() => copyFile(file, standIn, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE));
}

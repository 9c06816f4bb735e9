import { posix } from "node:path";
import { RingsideError } from "../errors.ts";

const DRIVE_OR_SHARE = /^(?:[a-z]:[\\/]|\\\\)/i;
/** Z: or C:, also in the long (`\\?\`) and the NT (`\??\`) spelling. */
const OUR_DRIVE = /^(?:\\[\\?]\?\\)?([cz]):[\\/]/i;

/** A local path as programs in `prefix` name it. A path that is already a Windows path stays as it is. */
export function toWinePath(prefix: string, localPath: string): string {
  if (DRIVE_OR_SHARE.test(localPath)) return localPath;
  const path = posix.resolve(localPath);
  if (path.includes("\\"))
    throw new RingsideError("INVALID_ARGUMENT", "Wine cannot reach a file whose path holds a backslash.", {
      next: "Rename the file or its folder, or write the path with forward slashes.",
      detail: path,
    });
  const driveC = posix.join(prefix, "drive_c");
  const onDrive = `${path}/`.startsWith(`${driveC}/`) ? `C:${path.slice(driveC.length) || "/"}` : `Z:${path}`;
  return onDrive.replaceAll("/", "\\");
}

/** The local path of a file on Z: or on the C: of `prefix`. Any other text stays as it is. */
export function fromWinePath(prefix: string, windowsPath: string): string {
  const drive = OUR_DRIVE.exec(windowsPath);
  if (!drive) return windowsPath;
  // Resolved before it is joined, as ".." never leaves a drive.
  const path = posix.resolve("/", windowsPath.slice(drive[0].length).replaceAll("\\", "/"));
  return drive[1]?.toUpperCase() === "Z" ? path : posix.resolve(prefix, `drive_c${path}`);
}

import { extname } from "node:path";
import { RingsideError } from "../../../errors.ts";
import { archiveKind } from "../../../platform/archive/unpack.ts";
import { withBinaryFile } from "../../../platform/binary-file.ts";

export type DumpFormat = "minidump" | "kernel" | "legacy";

const DUMPS: [signature: string, DumpFormat][] = [
  ["MDMP", "minidump"],
  ["PAGEDUMP", "kernel"],
  ["PAGEDU64", "kernel"],
  ["USERDUMP", "legacy"],
  ["USERDU64", "legacy"],
];

const UNPACK_FIRST = "Unpack it yourself and open the dump inside; only .zip and .cab are unpacked here.";
const LOOKALIKES: [signature: string, what: string, next?: string][] = [
  ["MZ", "a Windows program or library", "Run it with debug_launch, or give the dump that it left."],
  ["Microsoft C/C++ ", "a PDB", "Give the dump as the path; a PDB beside it is found."],
  ["\x7fELF", "an ELF program or core"],
  ["\xcf\xfa\xed\xfe", "a Mach-O program or core"],
  ["\x1f\x8b", "compressed with gzip", UNPACK_FIRST],
  ["7z\xbc\xaf", "a 7z archive", UNPACK_FIRST],
  ["Rar!", "a RAR archive", UNPACK_FIRST],
  ["\xfd7zXZ", "compressed with xz", UNPACK_FIRST],
  ["\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK_FIRST],
  ["version https://", "a Git LFS pointer", "Fetch the real file with `git lfs pull`."],
];

export interface Identified {
  path: string;
  size: number;
  format: DumpFormat | "archive" | undefined;
  /** The first bytes, one to a character. */
  start: string;
}

export function identify(path: string): Promise<Identified> {
  return withBinaryFile(path, async (file) => {
    const bytes = await file.read(0, 32);
    const start = bytes.toString("latin1");
    const format = archiveKind(bytes) ? "archive" : DUMPS.find(([signature]) => start.startsWith(signature))?.[1];
    return { path, size: file.size, format, start };
  });
}

/** Whether it is a Time Travel trace. The engine chooses replay by the extension. A dump of that name is still a dump. */
export async function isTrace(path: string): Promise<boolean> {
  if (extname(path).toLowerCase() !== ".run") return false;
  const { format, size } = await identify(path);
  return format === undefined && size > 0;
}

export function notADump({ path, size, start }: Identified): RingsideError {
  if (size === 0) return new RingsideError("NOT_A_DUMP", "The file is empty.", { detail: path });
  const [, what, next] = LOOKALIKES.find(([signature]) => start.startsWith(signature)) ?? [];
  const message = what ? `The file is ${what}, not a Windows dump.` : "The file does not begin as a Windows dump does.";
  return new RingsideError("NOT_A_DUMP", message, { next, detail: path });
}

// What a file is, by its content.
import { constants, inflateSync } from "node:zlib";
import { type BinaryFile, withBinaryFile } from "./binary-file.ts";
import { parseHeaders } from "./pe.ts";

const SIGNATURES = [
  ["MDMP", "minidump"],
  ["PAGEDUMP", "kernel dump"],
  ["PAGEDU64", "kernel dump"],
  ["USERDUMP", "legacy dump"],
  ["USERDU64", "legacy dump"],
  ["Ringside simulated dump", "simulated dump"],
  ["MSCF", "cab"],
  ["PK\x03\x04", "zip"],
  ["PK\x05\x06", "zip"],
  ["MZ", "pe"],
  ["Microsoft C/C++ ", "pdb"],
  ["\x7fELF", "elf"],
  ["\xcf\xfa\xed\xfe", "mach-o"],
  ["\xce\xfa\xed\xfe", "mach-o"],
  ["#!", "script"],
  ["\x1f\x8b", "gzip"],
  ["7z\xbc\xaf", "7z"],
  ["Rar!", "rar"],
  ["\xfd7zXZ", "xz"],
  ["\x28\xb5\x2f\xfd", "zstd"],
  ["version https://", "lfs pointer"],
] as const;

export type FileFormat = (typeof SIGNATURES)[number][1] | "elf core" | "mach-o core" | "unreal report";

export interface Identified {
  path: string;
  size: number;
  format: FileFormat | undefined;
  /** A script's first line, without the `#!`. */
  shebang?: string;
}

export const HEAD_BYTES = 512;
const SEARCHED_BYTES = 64 * 1024;
const CORE_TYPE = 4;
const GO_BUILD_INFO = Buffer.from("\xff Go buildinf:", "latin1");

/** From the first `HEAD_BYTES`. */
export function formatOf(head: Buffer): FileFormat | undefined {
  const start = head.toString("latin1", 0, 32);
  const format = SIGNATURES.find(([signature]) => start.startsWith(signature))?.[1];
  if (head.length < 18) return format;
  if (format === "elf" && elfNumber(head, head, 16, 2) === CORE_TYPE) return "elf core";
  if (format === "mach-o" && head.readUInt32LE(12) === CORE_TYPE) return "mach-o core";
  if (isUnrealReport(head)) return "unreal report";
  return isUniversal(head) ? "mach-o" : format;
}

export const isCompiled = (format?: FileFormat) => format === "pe" || format === "elf" || format === "mach-o";
export const isCore = (format?: FileFormat) => format === "elf core" || format === "mach-o core";
export const isArchive = (format?: FileFormat) => format === "zip" || format === "cab" || format === "unreal report";
export const isWindowsDump = (format?: FileFormat) => /^(?:mini|kernel |legacy )dump$/.test(format ?? "");

/** Throws for a file that cannot be read. */
export function identify(path: string): Promise<Identified> {
  return withBinaryFile(path, async (file) => {
    const head = await file.read(0, HEAD_BYTES);
    const format = formatOf(head);
    const shebang = format === "script" ? head.toString("utf8", 2).split("\n")[0] : undefined;
    return { path, size: file.size, format, shebang };
  });
}

/** False also for what cannot be read. */
export function isGoProgram(path: string): Promise<boolean> {
  return withBinaryFile(path, async (file) => {
    const head = await file.read(0, HEAD_BYTES);
    const format = formatOf(head);
    if (format === "elf") return isGoElf(file, head);
    if (format === "mach-o") {
      const image = await file.read(isUniversal(head) ? head.readUInt32BE(16) : 0, SEARCHED_BYTES);
      return image.subarray(0, 32 + image.readUInt32LE(20)).includes("__go_buildinfo");
    }
    // In a PE file the build information has no section of its own, but opens the writable data.
    const data = (await parseHeaders(file.read)).headers.sections.find(({ writableData }) => writableData);
    return (
      !!data && (await file.read(data.fileOffset, Math.min(data.fileSize, SEARCHED_BYTES))).includes(GO_BUILD_INFO)
    );
  }).catch(() => false);
}

/** It is a bare zlib stream, which begins with a marker or with the length of a padded name. */
function isUnrealReport(head: Buffer): boolean {
  if (head[0] !== 0x78 || head.readUInt16BE(0) % 31 !== 0) return false;
  try {
    const start = inflateSync(head, { finishFlush: constants.Z_SYNC_FLUSH }).toString("latin1", 0, 7);
    return start.replace(/^CR1/, "").startsWith("\x04\x01\0\0");
  } catch {
    return false;
  }
}

/** A Java class begins like a universal binary, but has its version where that has a small count. */
function isUniversal(head: Buffer): boolean {
  return head.readUInt32BE(0) === 0xcafebabe && head.readUInt32BE(4) < 20;
}

function elfNumber(head: Buffer, bytes: Buffer, at: number, size: number): number {
  const big = head[5] === 2;
  if (size === 8) return Number(big ? bytes.readBigUInt64BE(at) : bytes.readBigUInt64LE(at));
  return big ? bytes.readUIntBE(at, size) : bytes.readUIntLE(at, size);
}

async function isGoElf(file: BinaryFile, head: Buffer): Promise<boolean> {
  const word = head[4] === 2 ? 8 : 4;
  const table = elfNumber(head, head, 24 + 2 * word, word);
  const entrySize = elfNumber(head, head, 34 + 3 * word, 2);
  const namesIndex = elfNumber(head, head, 38 + 3 * word, 2);
  const entry = await file.read(table + namesIndex * entrySize, entrySize);
  const [start, size] = [elfNumber(head, entry, 8 + 2 * word, word), elfNumber(head, entry, 8 + 3 * word, word)];
  return (await file.read(start, Math.min(size, SEARCHED_BYTES))).includes(".go.buildinfo\0");
}

/** Whether one of these names is in the first `limit` bytes of a file. False also for what cannot be read. */
export function holdsName(path: string, names: string[], limit: number): Promise<boolean> {
  const [piece, overlap] = [4 * 2 ** 20, Math.max(...names.map(({ length }) => length))];
  return withBinaryFile(path, async (file) => {
    for (let at = 0; at < Math.min(limit, file.size); at += piece) {
      const bytes = await file.read(at, Math.min(piece + overlap, file.size - at));
      if (names.some((name) => bytes.includes(name))) return true;
    }
    return false;
  }).catch(() => false);
}

// What a file is, by its content.
import { type BinaryFile, withBinaryFile } from "./binary-file.ts";

export type Executable =
  { format: "elf" | "mach-o" | "pe"; go: boolean } | { format: "core" } | { format: "script"; shebang: string };

const HEAD_BYTES = 64 * 1024;
const CORE_TYPE = 4;
const GO_BUILD_INFO = Buffer.from("\xff Go buildinf:", "latin1");
const WRITABLE_DATA = 0x80000040;
const MAX_PE_SECTIONS = 96;

/** Undefined for anything else, and for what cannot be read. */
export function identify(path: string): Promise<Executable | undefined> {
  return withBinaryFile(path, async (file): Promise<Executable | undefined> => {
    const head = await file.read(0, HEAD_BYTES);
    const magic = head.toString("hex", 0, 4);
    if (magic.startsWith("2321"))
      return { format: "script", shebang: head.toString("utf8", 2, 256).split("\n")[0] ?? "" };
    if (magic.startsWith("4d5a")) return { format: "pe", go: await isGoPe(file, head).catch(() => false) };
    if (magic === "7f454c46") {
      if (elfNumber(head, head, 16, 2) === CORE_TYPE) return { format: "core" };
      return { format: "elf", go: await isGoElf(file, head).catch(() => false) };
    }
    if (magic === "cffaedfe" || magic === "cefaedfe")
      return head.readUInt32LE(12) === CORE_TYPE ? { format: "core" } : machO(head);
    // A Java class begins like a universal binary, but has its version where that has a small count.
    if (magic === "cafebabe" && head.readUInt32BE(4) < 20)
      return machO(await file.read(head.readUInt32BE(16), HEAD_BYTES));
    return undefined;
  }).catch(() => undefined);
}

function machO(head: Buffer): Executable {
  return { format: "mach-o", go: head.subarray(0, 32 + head.readUInt32LE(20)).includes("__go_buildinfo") };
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
  return (await file.read(start, Math.min(size, HEAD_BYTES))).includes(".go.buildinfo\0");
}

/** There the build information has no section of its own, but opens the writable data. */
async function isGoPe(file: BinaryFile, head: Buffer): Promise<boolean> {
  const header = head.readUInt32LE(0x3c);
  const table = header + 24 + head.readUInt16LE(header + 20);
  for (let index = 0; index < Math.min(head.readUInt16LE(header + 6), MAX_PE_SECTIONS); index++) {
    const section = head.subarray(table + 40 * index);
    if ((section.readUInt32LE(36) & WRITABLE_DATA) >>> 0 !== WRITABLE_DATA) continue;
    const data = await file.read(section.readUInt32LE(20), Math.min(section.readUInt32LE(16), HEAD_BYTES));
    return data.includes(GO_BUILD_INFO);
  }
  return false;
}

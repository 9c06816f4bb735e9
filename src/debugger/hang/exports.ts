import type { Memory } from "../abilities.ts";

const MAX_DIRECTORY_BYTES = 1 << 20;
const PE32_PLUS = 0x20b;

/** The offsets from a loaded image's export to its next one. Throws where the image is unreadable or malformed. */
export async function exportRange(memory: Memory, base: bigint, name: string) {
  const read = async (offset: number, size: number) => Buffer.from(await memory.read(base + BigInt(offset), size, {}));
  const headers = await read(0, 1024);
  const optional = headers.readUInt32LE(0x3c) + 24;
  const entry = optional + (headers.readUInt16LE(optional) === PE32_PLUS ? 112 : 96);
  const origin = headers.readUInt32LE(entry);
  const directory = await read(origin, Math.min(headers.readUInt32LE(entry + 4), MAX_DIRECTORY_BYTES));
  const table = (field: number, count: number, width: number) => {
    const values: number[] = [];
    const first = directory.readUInt32LE(field) - origin;
    while (values.length < count) values.push(directory.readUIntLE(first + values.length * width, width));
    return values;
  };
  const functions = table(28, directory.readUInt32LE(20), 4);
  const names = table(32, directory.readUInt32LE(24), 4);
  const wanted = `${name}\0`;
  const index = names.findIndex(
    (at) => directory.toString("latin1", at - origin, at - origin + wanted.length) === wanted,
  );
  const start = functions[table(36, names.length, 2)[index] ?? -1];
  if (start === undefined) return undefined;
  return { start, end: functions.reduce((end, other) => (other > start && other < end ? other : end), Infinity) };
}

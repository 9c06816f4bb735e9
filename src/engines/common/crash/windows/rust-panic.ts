// The message of a Rust panic, from the exception that carries it. It needs no symbols, and none of the program's output.
import { isUtf8 } from "node:buffer";
import { clipped } from "../../../../base/strings.ts";
import { type Decoded, type Evidence, readPointer, readUnsigned } from "./evidence.ts";

const MAX_MESSAGE = 500;
const MAX_BYTES = 2n ** 20n;
/** Of the object's size, in a CatchableType. */
const SIZE_OFFSET = 20n;

export async function describePanic(evidence: Evidence, object: bigint, type: bigint): Promise<Decoded> {
  const message = (await messageOf(evidence, object, type))?.trim().replace(/\s+/g, " ");
  return {
    code: "panic",
    summary: clipped(message ?? "", MAX_MESSAGE) || "The program panicked, with no text that can be read",
    details: [],
  };
}

/** The object ends in a `Box<dyn Any>`, whose table has the size of what it holds: a `&str` or a `String`. */
async function messageOf(evidence: Evidence, object: bigint, type: bigint): Promise<string | undefined> {
  const word = BigInt(evidence.pointerSize);
  const wordAt = async (base: bigint, index: bigint) => (await readPointer(evidence, base + index * word)) ?? 0n;
  const end = object + ((await readUnsigned(evidence, type + SIZE_OFFSET, 4)) ?? 0n);
  const [payload, table] = [await wordAt(end, -2n), await wordAt(end, -1n)];
  const words = (await wordAt(table, 1n)) / word;
  if (words !== 2n && words !== 3n) return undefined;
  const length = await wordAt(payload, words - 1n);
  if (length > MAX_BYTES) return undefined;
  // Versions differ in whether a String has its capacity or its pointer first.
  const isCapacity = (await wordAt(payload, 0n)) < (await wordAt(payload, words - 2n));
  const bytes = await evidence.read(await wordAt(payload, BigInt(isCapacity)), Number(length));
  return bytes.length === Number(length) && isUtf8(bytes) ? Buffer.from(bytes).toString() : undefined;
}

import { hex } from "../../../../base/numbers.ts";
import type { Region } from "../../../../formats/windows-records.ts";
import type { Crash, Driver, Frame } from "../../../../target/model.ts";
export interface Bugcheck {
  code: number;
  parameters: bigint[];
}

/** What decoding a crash may ask of the target. No method throws. */
export interface Evidence {
  pointerSize: 4 | 8;
  /** The readable bytes from this address on: fewer than asked for, or none, where memory is missing. */
  read(address: bigint, size: number): Promise<Uint8Array>;
  /** `app.exe+0x2a3d`, or undefined outside every module. */
  locate(address: bigint): string | undefined;
  /** The faulting instruction as the engine disassembles it, where the code's bytes exist. */
  instruction?: { text: string; effectiveAddress?: bigint };
  /** The general registers at the fault, by lower-case name. */
  registers?: ReadonlyMap<string, bigint>;
  instructionPointer?: bigint;
  stackPointer?: bigint;
  /** In a kernel: the driver at an address, loaded or not. */
  driverAt?(address: bigint): Driver | undefined;
  /** In a kernel: the stack that crashed. */
  frames?: Frame[];
  /** Undefined where nothing is known of the address. */
  region?(address: bigint): Region | undefined;
}

type Readable = Pick<Evidence, "pointerSize" | "read">;

const MAX_TEXT = 512;

/** What one kind of crash adds to its code and place. With a `code`, that stands in place of the exception's number. */
export type Decoded = Pick<Crash, "summary" | "details"> & { code?: string };

/** The details that have a value, in the order given. */
export function detailsOf(values: Record<string, string | undefined>): Crash["details"] {
  return Object.entries(values).flatMap(([label, value]) => (value ? [{ label, value }] : []));
}

export function asPointer(evidence: Readable, value: bigint): bigint {
  return BigInt.asUintN(evidence.pointerSize * 8, value);
}

export function placeOf(evidence: Evidence, address: bigint): string {
  return evidence.locate(address) ?? hex(address);
}

async function bytesAt(evidence: Readable, address: bigint, size: number): Promise<Buffer> {
  return Buffer.from(await evidence.read(asPointer(evidence, address), size));
}

export async function readUnsigned(evidence: Readable, address: bigint, size: number): Promise<bigint | undefined> {
  const bytes = await bytesAt(evidence, address, size);
  return bytes.length < size ? undefined : bytes.reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n);
}

export async function readInt32(evidence: Readable, address: bigint): Promise<bigint | undefined> {
  const value = await readUnsigned(evidence, address, 4);
  return value === undefined ? undefined : BigInt.asIntN(32, value);
}

export function readPointer(evidence: Readable, address: bigint): Promise<bigint | undefined> {
  return readUnsigned(evidence, address, evidence.pointerSize);
}

/** Text up to its NUL. It ends in "..." where it is longer than we read, or than the memory at hand. */
export async function readText(
  evidence: Readable,
  address: bigint | undefined,
  encoding: "utf8" | "utf16le" = "utf8",
): Promise<string | undefined> {
  if (!address) return undefined;
  const text = (await bytesAt(evidence, address, MAX_TEXT)).toString(encoding);
  if (text === "") return undefined;
  return text.includes("\0") ? text.slice(0, text.indexOf("\0")) : `${text}...`;
}

/** The text of a UNICODE_STRING. */
export async function readCountedText(
  evidence: Readable,
  address: bigint,
  limit = MAX_TEXT,
): Promise<string | undefined> {
  const length = await readUnsigned(evidence, address, 2);
  const buffer = await readPointer(evidence, address + BigInt(evidence.pointerSize));
  if (!length || !buffer) return undefined;
  return (await bytesAt(evidence, buffer, Math.min(Number(length), limit))).toString("utf16le") || undefined;
}

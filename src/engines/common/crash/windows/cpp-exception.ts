import { hex } from "../../../../base/numbers.ts";
import type { ExceptionRecord } from "../../../../formats/windows-records.ts";
import { demangleGccType, demangleMsvcType } from "./demangle.ts";
import {
  asPointer,
  type Decoded,
  detailsOf,
  type Evidence,
  placeOf,
  readInt32,
  readPointer,
  readText,
  readUnsigned,
} from "./evidence.ts";
import { CODE } from "./exception-codes.ts";
import { describePanic } from "./rust-panic.ts";

export const MSVC_MAGIC = [0x19930520n, 0x19930521n, 0x19930522n, 0x01994000n];
const MAX_CATCHABLE_TYPES = 16n;
/** "GNUCC++\0" marks an exception of libstdc++. */
export const GNU_CPP = 0x474e5543432b2b00n;
/** By the size of a pointer: where its type lies before that mark, and its object after. */
const GNU_HEADER = { 4: { type: 32n, object: 32n }, 8: { type: 80n, object: 64n } };
const GNU_TYPES_WITH_MESSAGE =
  /^std::(?:(?:runtime|logic|domain|length|range|overflow|underflow|system)_error|invalid_argument|out_of_range)$/;
const GNU_TYPE_NAME = /^\*?(?:\d|N|St|Z)\w+$/;

/** The type of the C++ exception by which Rust unwinds. */
export const RUST_PANIC = "rust_panic";

interface CatchableType {
  name: string;
  /** The address of its CatchableType record. */
  record: bigint;
}

export async function describeMsvcThrow(record: ExceptionRecord, evidence: Evidence): Promise<Decoded | undefined> {
  // Where there is an image base, the tables hold offsets from it; on x86 they hold addresses.
  const [magic = 0n, object = 0n, throwInfo, imageBase = 0n] = record.parameters;
  if (throwInfo === undefined || !MSVC_MAGIC.includes(magic)) return undefined;
  if (throwInfo === 0n) return { summary: "C++ exception, thrown again by a bare `throw`", details: [] };
  const types = await catchableTypes(evidence, throwInfo, imageBase);
  const [type, ...bases] = types;
  if (!type) {
    const missing = `unknown: its record at ${placeOf(evidence, throwInfo)} cannot be read without that image`;
    return { summary: "C++ exception", details: detailsOf({ type: missing, object: hex(object) }) };
  }
  if (type.name === RUST_PANIC) return describePanic(evidence, object, type.record);
  const standard = types.find(({ name }) => name === "std::exception");
  const message = standard
    ? await standardMessage(evidence, object, standard)
    : await plainValue(evidence, object, type.name);
  return thrown(type.name, message, {
    "base types": bases.flatMap(({ name }) => (name === "void*" ? [] : name)).join(", "),
    message: standard && message === undefined ? "not in the memory at hand" : undefined,
    object: hex(object),
  });
}

export async function describeGccThrow(record: ExceptionRecord, evidence: Evidence): Promise<Decoded | undefined> {
  const found = await gccThrown(record, evidence);
  return found && describeGccObject(found.object, found.typeInfo, evidence);
}

async function gccThrown({ parameters: [header] }: ExceptionRecord, evidence: Evidence) {
  if (!header || (await readUnsigned(evidence, header, 8)) !== GNU_CPP) return undefined;
  const { type, object } = GNU_HEADER[evidence.pointerSize];
  return { typeInfo: (await readPointer(evidence, header - type)) ?? 0n, object: header + object };
}

export async function describeGccObject(
  object: bigint,
  typeInfo: bigint,
  evidence: Evidence,
): Promise<Decoded | undefined> {
  const types = await gccTypes(typeInfo, evidence);
  const [first, ...bases] = types;
  if (!first) return undefined;
  const standard = types.find(({ name }) => GNU_TYPES_WITH_MESSAGE.test(name));
  const message = standard
    ? quoted(
        await readText(evidence, await readPointer(evidence, object + standard.offset + BigInt(evidence.pointerSize))),
      )
    : await plainValue(evidence, object, first.name);
  return thrown(first.name, message, { "base types": bases.map(({ name }) => name).join(", "), object: hex(object) });
}

/** The type and its bases. A record has one base's after its name, or a count and a table; only the content tells which. */
export async function gccTypes(typeInfo: bigint, evidence: Evidence): Promise<{ name: string; offset: bigint }[]> {
  const word = BigInt(evidence.pointerSize);
  const nameOf = async (at: bigint | undefined) => at && readText(evidence, await readPointer(evidence, at + word));
  const types: { name: string; offset: bigint }[] = [];
  const visit = async (at: bigint | undefined, offset: bigint): Promise<boolean> => {
    const mangled = types.length < MAX_CATCHABLE_TYPES && (await nameOf(at));
    if (!at || !mangled || (types.length > 0 && !GNU_TYPE_NAME.test(mangled))) return false;
    types.push({ name: demangleGccType(mangled), offset });
    if (!GNU_TYPE_NAME.test(mangled) || mangled === "St9exception") return true;
    if (await visit(await readPointer(evidence, at + 2n * word), offset)) return true;
    const [flags = 4n, count = 0n] = [
      await readUnsigned(evidence, at + 2n * word, 4),
      await readUnsigned(evidence, at + 2n * word + 4n, 4),
    ];
    for (let index = 0n; flags < 4n && index < count && count < MAX_CATCHABLE_TYPES; index++) {
      const entry = at + 2n * word + 8n + 2n * word * index;
      await visit(
        await readPointer(evidence, entry),
        offset + (((await readInt32(evidence, entry + word)) ?? 0n) >> 8n),
      );
    }
    return true;
  };
  await visit(typeInfo, 0n);
  return types;
}

/** The names by which a catch clause could take it; none for what is no C++ exception. */
export async function thrownTypes(record: ExceptionRecord, evidence: Evidence): Promise<string[]> {
  const [magic = 0n, , throwInfo, imageBase = 0n] = record.parameters.map((value) => asPointer(evidence, value));
  const gcc = record.code === CODE.gccThrow ? await gccThrown(record, evidence) : undefined;
  const isMsvc = record.code === CODE.msvcThrow && MSVC_MAGIC.includes(magic);
  const types = gcc
    ? await gccTypes(gcc.typeInfo, evidence)
    : isMsvc && throwInfo
      ? await catchableTypes(evidence, throwInfo, imageBase)
      : [];
  return types.map(({ name }) => name);
}

function thrown(type: string, value: string | undefined, details: Record<string, string | undefined>): Decoded {
  return { summary: `C++ exception ${type}${value ? `: ${value}` : ""}`, details: detailsOf(details) };
}

/** The thrown type, then each type that a catch clause could name for it. */
async function catchableTypes(evidence: Evidence, throwInfo: bigint, imageBase: bigint): Promise<CatchableType[]> {
  const follow = async (field: bigint) => {
    const value = await readUnsigned(evidence, field, 4);
    return value ? imageBase + value : undefined;
  };
  const array = await follow(throwInfo + 12n);
  if (!array) return [];
  const count = (await readInt32(evidence, array)) ?? 0n;
  const types: CatchableType[] = [];
  for (let index = 1n; index <= count && index <= MAX_CATCHABLE_TYPES; index++) {
    const record = await follow(array + 4n * index);
    const descriptor = record && (await follow(record + 4n));
    const mangled = await readText(evidence, descriptor && descriptor + BigInt(2 * evidence.pointerSize));
    if (!record || !mangled || (!mangled.startsWith(".") && mangled !== RUST_PANIC)) break;
    types.push({ name: demangleMsvcType(mangled), record });
  }
  return types;
}

/** std::exception keeps its message after its virtual table, and may lie anywhere in the object. */
async function standardMessage(evidence: Evidence, object: bigint, type: CatchableType): Promise<string | undefined> {
  const member = await readInt32(evidence, type.record + 8n);
  const baseTableAt = await readInt32(evidence, type.record + 12n);
  if (member === undefined || baseTableAt === undefined) return undefined;
  let base = object + member;
  if (baseTableAt >= 0n) {
    const table = await readPointer(evidence, object + baseTableAt);
    const slot = await readInt32(evidence, type.record + 16n);
    const offset = table && slot !== undefined ? await readInt32(evidence, table + slot) : undefined;
    if (offset === undefined) return undefined;
    base += baseTableAt + offset;
  }
  const text = await readPointer(evidence, base + BigInt(evidence.pointerSize));
  return text === 0n ? "" : quoted(await readText(evidence, text));
}

async function plainValue(evidence: Evidence, object: bigint, type: string): Promise<string | undefined> {
  if (type === "int" || type === "long") return (await readInt32(evidence, object))?.toString();
  const character = /^(?:const )?(char|wchar_t)\*$/.exec(type)?.[1];
  if (!character) return undefined;
  return quoted(
    await readText(evidence, await readPointer(evidence, object), character === "char" ? "utf8" : "utf16le"),
  );
}

function quoted(text: string | undefined): string | undefined {
  return text === undefined ? undefined : `"${text}"`;
}

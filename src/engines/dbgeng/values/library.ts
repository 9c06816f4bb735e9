// Containers of Microsoft's C++ library, whose layouts have held since Visual Studio 2015.
import type { Value, ValueReader } from "./reader.ts";
import { arrayOf } from "./types.ts";

/** A string of fewer bytes than this is held inside the object. */
const INLINE_BYTES = 16n;
/** Beyond this the object is taken for garbage, and its raw members are shown. */
const MAX_ELEMENTS = 1n << 32n;

/** The elements of a `std::basic_string` or `std::vector` as an array, or undefined for any other value. */
export async function contentsOf(reader: ValueReader, value: Value): Promise<Value | undefined> {
  const container = /^std::(basic_string|vector)</.exec(value.type.name)?.[1];
  const data = container && value.type.kind === "struct" && (await reader.field(value, "_Mypair", "_Myval2"));
  if (!data) return undefined;
  return container === "vector" ? vectorContents(reader, data) : stringContents(reader, data);
}

async function numberAt(reader: ValueReader, owner: Value, ...path: string[]): Promise<bigint | undefined> {
  const field = await reader.field(owner, ...path);
  return field && reader.integer(field);
}

async function stringContents(reader: ValueReader, data: Value): Promise<Value | undefined> {
  const buffer = await reader.field(data, "_Bx", "_Buf");
  const length = await numberAt(reader, data, "_Mysize");
  const capacity = await numberAt(reader, data, "_Myres");
  if (buffer?.type.kind !== "array" || length === undefined || capacity === undefined) return undefined;
  if (length > capacity || length > MAX_ELEMENTS) return undefined;
  const { element } = buffer.type;
  const at = capacity * BigInt(element.size) < INLINE_BYTES ? buffer.at : await numberAt(reader, data, "_Bx", "_Ptr");
  return at === undefined ? undefined : { type: arrayOf(element, Number(length)), at };
}

async function vectorContents(reader: ValueReader, data: Value): Promise<Value | undefined> {
  const start = await reader.field(data, "_Myfirst");
  const first = start && (await reader.integer(start));
  const last = await numberAt(reader, data, "_Mylast");
  if (start?.type.kind !== "pointer" || first === undefined || last === undefined) return undefined;
  const element = start.type.target;
  const size = BigInt(element.size);
  if (size === 0n || last < first || (last - first) % size !== 0n || (last - first) / size > MAX_ELEMENTS)
    return undefined;
  return { type: arrayOf(element, Number((last - first) / size)), at: first };
}

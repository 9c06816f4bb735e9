// Rust's enums, slices and standard types, as rustc describes them for MSVC's targets.
import { templateArguments } from "../../type-names.ts";
import { arrayOf, basicType, pointerTo, type Type } from "../types.ts";
import type { NamedValue, Value } from "../value.ts";
import { nodeItems } from "./nodes.ts";
import {
  contiguous,
  expectValid,
  Fields,
  INVALID,
  type Items,
  missing,
  otherLayout,
  sizeOf,
  text,
  tuple,
  Unreadable,
  type View,
  type Views,
} from "./view.ts";

const BYTE = basicType("char", 1);
const MAX_WRAPPERS = 8;
const CONTROL_BYTES_READ = 4096;
/** Set in a hash table's control byte where the bucket holds nothing. */
const VACANT = 0x80;
// biome-ignore format: a table
const PRIMITIVES: Record<string, [name: string, size?: number]> = {
  u8: ["unsigned char", 1], u16: ["unsigned short", 2], u32: ["unsigned int", 4], u64: ["unsigned long long", 8], u128: ["unsigned __int128", 16], usize: ["unsigned long long"],
  i8: ["i8", 1], i16: ["short", 2], i32: ["int", 4], i64: ["long long", 8], i128: ["__int128", 16], isize: ["long long"],
  f32: ["float", 4], f64: ["double", 8], bool: ["bool", 1], char: ["char32_t", 4],
};

/** A collection holds bytes, and has the type of its items only in its name. */
async function typeNamed(object: Fields, name = "", depth = 0): Promise<Type> {
  const [primitive, size = object.pointerSize] = Object.hasOwn(PRIMITIVES, name) ? (PRIMITIVES[name] ?? []) : [];
  if (primitive) return basicType(primitive, size);
  const [target = "", count] = templateArguments(name);
  const inner = () => (depth < MAX_WRAPPERS ? typeNamed(object, target, depth + 1) : otherLayout());
  if (name.startsWith("array$<")) return arrayOf(await inner(), Number(count));
  const isThin =
    /^(?:ref|ref_mut|ptr_const|ptr_mut)\$<|^alloc::boxed::Box</.test(name) && !/^(?:str|slice2|dyn)\$/.test(target);
  return isThin ? pointerTo(await inner(), object.pointerSize) : object.typeNamed(name);
}

/** Through Unique, NonNull, Cell and the like, which change from one version to the next. */
async function unwrapped({ reader }: Fields, outer: Value): Promise<Value> {
  let value = outer;
  for (let depth = 0; value.type.kind === "struct" && depth < MAX_WRAPPERS; depth++)
    value = (await reader.fields(value)).find((field) => field.value.type.size > 0)?.value ?? otherLayout();
  return value;
}

async function numberIn(object: Fields, ...paths: string[]): Promise<bigint> {
  const found = (await Promise.all(paths.map((path) => object.find(path)))).find(Boolean) ?? otherLayout();
  return (await object.reader.integer(await unwrapped(object, found))) ?? missing();
}

/** The first item and the capacity of a Vec or a VecDeque. */
async function buffer(object: Fields) {
  const at = await numberIn(object, "buf.inner.ptr", "buf.ptr");
  const [capacity, length] = [await numberIn(object, "buf.inner.cap", "buf.cap"), await object.number("len")];
  const first = { type: await typeNamed(object, object.arguments[0]), at };
  if (first.type.size === 0) otherLayout();
  expectValid(length <= capacity);
  return { first, capacity, length };
}

async function deque(object: Fields): Promise<View> {
  const [{ first, capacity, length }, head] = [await buffer(object), await numberIn(object, "head")];
  const slot = (index: number) => Number((head + BigInt(index)) % capacity);
  const at = async (index: number) => object.reader.part(first, slot(index) * first.type.size, first.type);
  return { kind: "list", size: sizeOf(length), at };
}

async function slice(object: Fields): Promise<View> {
  const [first, length] = [await object.target("data_ptr"), await object.number("length")];
  const [target = ""] = object.arguments;
  if (target === "str$") return text({ type: BYTE, at: first.at }, length);
  return target.startsWith("slice2$<") ? contiguous(object, first, length) : otherLayout();
}

/** A variant has the tag's exact value, or a range that may wrap round. */
function isChosen({ type }: Value, tag: bigint, bits: number): boolean {
  const [exact, begin, end] = ["DISCR_EXACT", "DISCR_BEGIN", "DISCR_END"].map((name) => {
    const constant = type.kind === "struct" ? type.constants?.get(name) : undefined;
    return constant === undefined ? undefined : BigInt.asUintN(bits, constant);
  });
  if (exact !== undefined) return tag === exact;
  if (begin === undefined || end === undefined) otherLayout();
  return begin <= end ? tag >= begin && tag <= end : tag >= begin || tag <= end;
}

async function taggedVariant(object: Fields, variants: NamedValue[]): Promise<NamedValue | undefined> {
  const bits = 8 * (await object.get("tag")).type.size;
  const tag = BigInt.asUintN(bits, await object.number("tag"));
  return variants.find(({ value }) => isChosen(value, tag, bits));
}

async function enumeration(object: Fields): Promise<View> {
  const variants = (await object.reader.fields(object.value)).filter(({ name }) => name.startsWith("variant"));
  const chosen = variants.length === 1 ? variants[0] : await taggedVariant(object, variants);
  if (!chosen) throw new Unreadable(INVALID);
  const fields = await new Fields(object.reader, chosen.value).get("value");
  return { kind: "variant", name: fields.type.name.split("::").at(-1) ?? "", fields };
}

async function counted(object: Fields): Promise<View> {
  const pointer = await object.get("ptr.pointer");
  const inner = new Fields(object.reader, (await object.reader.pointee(pointer)) ?? otherLayout());
  const held = (await inner.find("value")) ?? (await inner.get("data"));
  return { kind: "holder", held, empty: "" };
}

/** The buckets lie before the control bytes, in reverse. */
async function hashTable(object: Fields, path: string, kind: Items["kind"]): Promise<View> {
  const table = await object.open(path);
  const [control, mask] = [await numberIn(table, "table.ctrl"), await table.number("table.bucket_mask")];
  const bucket = await typeNamed(table, table.arguments[0]);
  const count = await table.number("table.items");
  expectValid(count <= mask + 1n && (mask & (mask + 1n)) === 0n);
  async function* buckets() {
    for (let start = 0n; start <= mask; start += BigInt(CONTROL_BYTES_READ)) {
      const wanted = Math.min(CONTROL_BYTES_READ, Number(mask + 1n - start));
      const marks = await object.reader.debuggee.space.read(control + start, wanted);
      for (const [index, mark] of marks.entries())
        if (mark < VACANT) yield control - (start + BigInt(index + 1)) * BigInt(bucket.size);
      if (marks.length < wanted) missing();
    }
  }
  const key = await new Fields(object.reader, { type: bucket, at: 0n }).get("__0");
  return kind === "map"
    ? nodeItems(kind, count, buckets(), bucket, 0n)
    : nodeItems(kind, count, buckets(), key.type, key.at as bigint);
}

export const RUST: Views = {
  enum2$: enumeration,
  ref$: slice,
  ref_mut$: slice,
  "alloc::boxed::Box": slice,
  tuple$: async ({ reader, value }) => tuple((await reader.fields(value)).map((field) => field.value)),
  async "alloc::string::String"(object) {
    const { first, length } = await buffer(await object.open("vec"));
    return text({ type: BYTE, at: first.at }, length);
  },
  async "alloc::vec::Vec"(object) {
    const { first, length } = await buffer(object);
    return contiguous(object, first, length);
  },
  "alloc::collections::vec_deque::VecDeque": deque,
  "alloc::rc::Rc": counted,
  "alloc::sync::Arc": counted,
  "std::collections::hash::map::HashMap": (object) => hashTable(object, "base.table", "map"),
  "std::collections::hash::set::HashSet": (object) => hashTable(object, "base.map.table", "set"),
};

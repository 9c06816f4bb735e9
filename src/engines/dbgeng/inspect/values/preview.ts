// A value on one line.
import { hex } from "../../../../base/numbers.ts";
import { nameAddresses } from "../names.ts";
import { shortTypeName } from "../type-names.ts";
import { mostDerived } from "./dynamic-type.ts";
import type { ValueReader } from "./reader.ts";
import { floating, integerText, isCharacter, type NumberFormat, readCharacters, UNREADABLE } from "./scalars.ts";
import type { Type } from "./types.ts";
import type { Value } from "./value.ts";
import { viewOf, whyUnreadable } from "./views/index.ts";
import { type Items, tuple, type View } from "./views/view.ts";
import { bstrAt } from "./views/windows.ts";

export interface Room {
  /** Characters for the members of a struct or array. */
  members: number;
  /** Characters of a string. */
  text: number;
  format?: NumberFormat;
}

export const LISTED: Room = { members: 60, text: 80 };
export const EVALUATED: Room = { members: 160, text: 2000 };

const MAX_DEPTH = 2;
const NESTED_TEXT = 24;
const MAX_MEMBERS_SHOWN = 16;
const BRACKETS = { list: "[]", set: "{}", map: "{}", tuple: "()" };

export async function preview(reader: ValueReader, value: Value, room: Room, depth = 0): Promise<string> {
  const { type } = value;
  if (type.kind === "array" && isCharacter(type.element) && !room.format)
    return (await text(reader, value, room, value.counted === true)) ?? UNREADABLE;
  if (type.kind === "array") return elements(reader, value, type, room, depth);
  if (type.kind === "struct") return members(reader, value, room, depth);
  if (type.kind === "float") return floating(await reader.bytes(value, type.size), type.size);
  if (type.kind === "function" && typeof value.at === "bigint") return code(reader, value.at);
  if (type.kind === "opaque" || type.kind === "function") return `<${type.name}>`;

  const number = await reader.integer(value);
  if (number === undefined) return UNREADABLE;
  if (type.kind !== "pointer") return integerText(type, number, room.format);
  return pointer(reader, { type: type.target, at: number, raw: value.raw }, type.reference, room, depth);
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}...` : text;
}

async function pointer(
  reader: ValueReader,
  target: Value & { at: bigint },
  reference: boolean,
  room: Room,
  depth: number,
): Promise<string> {
  const address = hex(target.at);
  if (target.at === 0n || target.type.kind === "opaque") return address;
  if (target.type.kind === "function") return code(reader, target.at);
  if (isCharacter(target.type) && !reference) {
    const counted = await bstrWithNul(reader, target);
    const string = await text(reader, counted ?? target, room, counted !== undefined);
    return string === undefined ? `${address} ${UNREADABLE}` : depth > 0 ? string : `${address} ${string}`;
  }
  if (depth > 0) return address;
  if ((await reader.bytes(target, 1)).length === 0) return `${address} ${UNREADABLE}`;
  const pointee = await named(reader, target, room, target.type.kind === "pointer" ? 1 : 0);
  return reference ? pointee : `${address} -> ${pointee}`;
}

/** With its class, where that is not the one that was declared. */
async function named(reader: ValueReader, target: Value, room: Room, depth: number): Promise<string> {
  const whole = await mostDerived(reader, target);
  const shown = await preview(reader, whole, room, depth);
  return whole === target ? shown : `${shortTypeName(whole.type.name)} ${shown}`;
}

/** A PDB calls a BSTR a plain pointer. It is taken for one where it is aligned like one, and its length fits. */
async function bstrWithNul(reader: ValueReader, { type, at }: Value & { at: bigint }): Promise<Value | undefined> {
  const word = BigInt(reader.debuggee.machine.pointerSize);
  const { characters } = (type.size === 2 && at % (2n * word) === word && (await bstrAt(reader, at))) || {};
  if (!characters?.type.size) return undefined;
  const last = await reader.integer(reader.part(characters, characters.type.size - 2, type));
  return last ? characters : undefined;
}

async function code(reader: ValueReader, address: bigint): Promise<string> {
  const [found] = await nameAddresses(reader.debuggee, [{ address }]);
  const name = found?.displacement === 0n ? found.function : reader.debuggee.modules.locate(address);
  return name ? `${hex(address)} <${name}>` : hex(address);
}

async function text(reader: ValueReader, start: Value, room: Room, counted: boolean): Promise<string | undefined> {
  const read = await readCharacters(reader, start, room.text, counted);
  return read && `${read.wide ? "L" : ""}${JSON.stringify(read.text)}${read.cut ? "..." : ""}`;
}

/** Joins as many parts as there is room for, and at least one. A part that cannot be read ends it. */
export async function list(
  count: number,
  room: Room,
  part: (index: number, room: Room) => Promise<string>,
): Promise<string> {
  const parts: string[] = [];
  let left = room.members;
  try {
    while (parts.length < count && left > 0) {
      const next = await part(parts.length, { ...room, members: left, text: Math.max(NESTED_TEXT, left >> 2) });
      if (parts.length > 0 && next.length > left) break;
      parts.push(next);
      left -= next.length + 2;
    }
  } catch (error) {
    return [...parts, whyUnreadable(error)].join(", ");
  }
  return [...parts, ...(parts.length < count ? ["..."] : [])].join(", ");
}

async function elements(
  reader: ValueReader,
  array: Value,
  { element, count }: Type & { kind: "array" },
  room: Room,
  depth: number,
): Promise<string> {
  if (depth >= MAX_DEPTH) return "[...]";
  if (count > 0 && (await reader.bytes(array, 1)).length === 0) return UNREADABLE;
  const at = (index: number) => reader.part(array, index * element.size, element);
  return `[${await list(count, room, (index, rest) => preview(reader, at(index), rest, depth + 1))}]`;
}

async function members(reader: ValueReader, value: Value, room: Room, depth: number): Promise<string> {
  const view = await viewOf(reader, value);
  if (view && depth <= 2 * MAX_DEPTH) return viewed(reader, view, room, depth);
  if (depth >= MAX_DEPTH) return "{...}";
  const display = await reader.visualisers.displayString(value);
  if (display) return shorten(display, room.text);
  const fields = await reader.fields(value, MAX_MEMBERS_SHOWN + 1);
  if (fields.length > 0 && (await reader.bytes(value, 1)).length === 0) return UNREADABLE;
  const shown = await list(fields.length, room, async (index, rest) => {
    const field = index < MAX_MEMBERS_SHOWN ? fields[index] : undefined;
    return field ? `${field.name}: ${await preview(reader, field.value, rest, depth + 1)}` : "...";
  });
  return `{${shown}}`;
}

async function viewed(reader: ValueReader, view: View, room: Room, depth: number): Promise<string> {
  switch (view.kind) {
    case "words":
      return view.text;
    case "text": {
      const { type } = view.characters;
      return (
        (await text(reader, view.characters, room, true)) ?? `size ${type.kind === "array" && type.count} ${UNREADABLE}`
      );
    }
    case "holder":
      return view.held ? preview(reader, view.held, room, depth + Number(await wraps(reader, view.held))) : view.empty;
    case "variant":
      return view.name + (await variantFields(reader, view.fields, room, depth));
    case "pointer": {
      // What is owned is shown inside a container or a struct too, in place of its address.
      const owned = depth === 1 ? await reader.pointee(view.pointer) : undefined;
      if (owned?.type.kind === "struct" && !(await wraps(reader, owned)))
        return `-> ${await named(reader, owned, room, depth)}`;
      return [await preview(reader, view.pointer, room, depth), depth === 0 && view.note].filter(Boolean).join(" ");
    }
    default:
      return itemsText(reader, view, room, depth);
  }
}

/** As in Rust: nothing, `(4)` or ` {w: 1}`. */
async function variantFields(reader: ValueReader, value: Value, room: Room, depth: number): Promise<string> {
  const fields = await reader.fields(value, MAX_MEMBERS_SHOWN);
  const [first, second] = fields;
  if (!first) return "";
  if (first.name !== "__0") return ` ${await members(reader, value, room, depth)}`;
  const isNested = (await viewOf(reader, first.value))?.kind === "variant" || first.value.type.kind === "pointer";
  if (!second) return `(${await preview(reader, first.value, room, depth + Number(isNested))})`;
  return itemsText(reader, tuple(fields.map((field) => field.value)), room, depth);
}

/** One wrapper inside another counts as a level, since they could lead in a circle. */
async function wraps(reader: ValueReader, value: Value): Promise<boolean> {
  return ["holder", "pointer", "variant"].includes((await viewOf(reader, value))?.kind ?? "");
}

async function itemsText(
  reader: ValueReader,
  { kind, size, at, array }: Items,
  room: Room,
  depth: number,
): Promise<string> {
  const [open, close] = BRACKETS[kind];
  const counted = kind === "tuple" ? "" : `size ${size} `;
  if (size > 0 && array && (await reader.bytes(array, 1)).length === 0) return `${counted}${UNREADABLE}`;
  if (size > 0 && depth >= MAX_DEPTH) return `${counted}${open}...${close}`;
  const shown = await list(size, room, async (index, rest) => {
    const item = await at(index);
    const parts = kind === "map" ? await pairOf(reader, item) : [item];
    return (await Promise.all(parts.map((part) => preview(reader, part, rest, depth + 1)))).join(": ");
  });
  return `${counted}${open}${shown}${close}`;
}

/** A map's key and value; the item alone where it is no pair. */
export async function pairOf(reader: ValueReader, item: Value): Promise<Value[]> {
  const names = item.type.name.startsWith("tuple$<") ? ["__0", "__1"] : ["first", "second"];
  const [key, value] = await Promise.all(names.map((name) => reader.field(item, name)));
  return key && value ? [key, value] : [item];
}

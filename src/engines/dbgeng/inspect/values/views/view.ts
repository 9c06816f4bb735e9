// A view shows a library's type as what it means, and not as its members.
import { templateArguments } from "../../type-names.ts";
import type { ValueReader } from "../reader.ts";
import { arrayOf, type Type } from "../types.ts";
import type { Value } from "../value.ts";

/** Beyond this, a container is taken for garbage. */
const MAX_ELEMENTS = 1n << 32n;

export interface Items {
  /** The items of a map are pairs. */
  kind: "list" | "set" | "map" | "tuple";
  size: number;
  /** Throws `Unreadable`. */
  at(index: number): Promise<Value>;
  /** Where the items lie side by side. */
  array?: Value;
}

export type View =
  | Items
  /** An array of characters, which has no terminator. */
  | { kind: "text"; characters: Value }
  /** `empty` stands for it where it holds nothing. */
  | { kind: "holder"; held: Value | undefined; empty: string }
  | { kind: "pointer"; pointer: Value; note?: string }
  /** Of a Rust enum. `fields` is a struct. */
  | { kind: "variant"; name: string; fields: Value }
  | { kind: "words"; text: string };

/** By a type's name without its template arguments. */
export type Views = Record<string, (object: Fields) => Promise<View>>;

/** The type has this name but another layout. */
export class OtherLayout extends Error {}

/** The memory is missing, or holds what no such object could. The message stands in for the value. */
export class Unreadable extends Error {}

export const MISSING = "<unreadable>";
export const INVALID = "<not constructed, or damaged>";

export function expectValid(isValid: boolean): void {
  if (!isValid) throw new Unreadable(INVALID);
}

export function sizeOf(count: bigint): number {
  expectValid(count >= 0n && count <= MAX_ELEMENTS);
  return Number(count);
}

/** Reads an object's members by name, so that Debug and Release layouts both fit. A path has dots. */
export class Fields {
  constructor(
    readonly reader: ValueReader,
    readonly value: Value,
  ) {}

  get pointerSize(): number {
    return this.reader.debuggee.machine.pointerSize;
  }

  get arguments(): string[] {
    return templateArguments(this.value.type.name);
  }

  find(path: string): Promise<Value | undefined> {
    return this.reader.field(this.value, ...path.split("."));
  }

  async get(path: string): Promise<Value> {
    return (await this.find(path)) ?? otherLayout();
  }

  async open(path: string): Promise<Fields> {
    return new Fields(this.reader, await this.get(path));
  }

  async number(path: string): Promise<bigint> {
    return (await this.reader.integer(await this.get(path))) ?? missing();
  }

  /** What a pointer points to, null or not. */
  async target(path: string): Promise<Value & { at: bigint }> {
    const { type } = await this.get(path);
    return type.kind === "pointer" ? { type: type.target, at: await this.number(path) } : otherLayout();
  }

  async follow(path: string): Promise<Fields> {
    return new Fields(this.reader, await this.target(path));
  }

  async offsetOf(path: string): Promise<bigint> {
    const { at } = await new Fields(this.reader, { type: this.value.type, at: 0n }).get(path);
    return at as bigint;
  }

  async typeNamed(name: string | undefined): Promise<Type> {
    const { type } = this.value;
    return (type.kind === "struct" && name && (await this.reader.types.named(type.module, name))) || otherLayout();
  }

  async pointerAt(address: bigint): Promise<bigint> {
    return (await this.reader.debuggee.space.readPointer(address)) ?? missing();
  }
}

export function otherLayout(): never {
  throw new OtherLayout();
}

export function missing(): never {
  throw new Unreadable(MISSING);
}

export function contiguous({ reader }: Fields, first: Value, count: bigint): Items {
  const array = { type: arrayOf(first.type, sizeOf(count)), at: first.at };
  if (first.type.size === 0) otherLayout();
  expectValid(count === 0n || first.at !== 0n);
  return {
    kind: "list",
    size: Number(count),
    array,
    at: async (index) => reader.part(first, index * first.type.size, first.type),
  };
}

/** From the pointer `first` up to the pointer `last`. */
export async function between(object: Fields, first: string, last: string, end: string): Promise<Items> {
  const [start, stop] = [await object.target(first), await object.number(last)];
  const size = BigInt(start.type.size || otherLayout());
  expectValid((stop - start.at) % size === 0n && stop <= (await object.number(end)));
  return contiguous(object, start, (stop - start.at) / size);
}

export function text(first: Value, length: bigint): View & { kind: "text" } {
  return { kind: "text", characters: { type: arrayOf(first.type, sizeOf(length)), at: first.at } };
}

/** Bits that are packed into words, lowest first. */
export function bits({ reader }: Fields, words: Value, count: bigint): Items {
  const type: Type = { kind: "bool", name: "bool", size: 1 };
  const at = async (index: number) => ({
    ...reader.part(words, Math.floor(index / 8), type),
    bits: { first: index % 8, count: 1 },
  });
  return { kind: "list", size: sizeOf(count), at };
}

export function tuple(items: Value[]): Items {
  return { kind: "tuple", size: items.length, at: async (index) => items[index] ?? missing() };
}

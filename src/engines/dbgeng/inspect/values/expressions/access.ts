// Members, items and the methods that only read, on values as their views show them. Nothing runs in the target.
import { evaluationFailed } from "../../../../../base/errors.ts";
import { shortTypeName } from "../../type-names.ts";
import { mostDerived } from "../dynamic-type.ts";
import { pairOf } from "../preview.ts";
import type { ValueReader } from "../reader.ts";
import { isCharacter, readCharacters } from "../scalars.ts";
import { basicType, pointerTo } from "../types.ts";
import type { Value } from "../value.ts";
import { viewOf } from "../views/index.ts";
import type { Items, View } from "../views/view.ts";

/** A key is sought by walking, since the container's own comparison and hash are code. */
const MAX_SEARCHED = 100_000;
const MAX_COMPARED = 65_536;
const MAX_ARROWS = 4;
const METHODS = "size, length, empty, front, back, at, count, contains, data, c_str, get, value, has_value and load";

export const BOOL = basicType("bool", 1);
const SIZE = basicType("unsigned long long", 8);

export class Access {
  constructor(private readonly reader: ValueReader) {}

  /** A reference is what it refers to. */
  async referent(value: Value): Promise<Value> {
    return value.type.kind === "pointer" && value.type.reference ? this.dereference(value) : value;
  }

  async dereference(value: Value): Promise<Value> {
    const view = await this.#view(value);
    if (view?.kind === "pointer") return this.dereference(view.pointer);
    if (view?.kind === "holder") return view.held ?? this.#fail(`it is ${view.empty}`);
    if (value.type.kind === "array") return { type: value.type.element, at: value.at };
    if (value.type.kind !== "pointer") this.#fail(`${shortTypeName(value.type.name)} is no pointer`);
    return mostDerived(
      this.reader,
      (await this.reader.pointee(value)) ?? this.#fail("it follows a null or unreadable pointer"),
    );
  }

  /** As in Visual Studio, `.` and `->` both lead through pointers. A member of the dynamic type counts too. */
  async member(object: Value, name: string): Promise<Value> {
    let owner = object;
    for (let step = 0; step < MAX_ARROWS; step++) {
      const found =
        (await this.reader.field(owner, name)) ??
        (await this.reader.field(await mostDerived(this.reader, owner), name));
      if (found) return this.referent(found);
      if (!(await this.#leadsOn(owner))) break;
      owner = await this.dereference(owner);
    }
    return this.#fail(`${shortTypeName(owner.type.name)} has no member ${name}`);
  }

  async index(object: Value, index: Value): Promise<Value> {
    const view = await this.#contents(object);
    if (view?.kind === "map") return (await this.#matching(view, index, 1))[0] ?? this.#fail("the map has no such key");
    const at = Number(await this.number(index));
    if (view && "size" in view) return this.#item(view, at);
    const base = view?.kind === "pointer" ? view.pointer : object;
    if (base.type.kind !== "pointer" && base.type.kind !== "array")
      this.#fail(`${shortTypeName(object.type.name)} has no items`);
    const first = base.type.kind === "array" ? await this.dereference(base) : await this.reader.pointee(base);
    return first ? this.reader.part(first, at * first.type.size, first.type) : this.#fail("it follows a null pointer");
  }

  async call(object: Value, name: string, argument: Value | undefined): Promise<Value> {
    const { reader } = this;
    const own = await this.#view(object);
    if (own?.kind === "pointer" && name === "get") return own.pointer;
    if (own?.kind === "holder" && name === "has_value") return reader.constant(BigInt(!!own.held), BOOL);
    if (own?.kind === "holder" && (name === "value" || name === "load")) return this.dereference(object);
    const view = await this.#contents(object);
    if (view && "size" in view) {
      if (name === "size" || name === "length") return reader.constant(BigInt(view.size), SIZE);
      if (name === "empty") return reader.constant(BigInt(view.size === 0), BOOL);
      if (name === "front" || name === "back") return this.#item(view, name === "front" ? 0 : view.size - 1);
      if (name === "at" && argument) return this.index(object, argument);
      if (name === "count" && argument)
        return reader.constant(BigInt((await this.#matching(view, argument, Infinity)).length), SIZE);
      if (name === "contains" && argument)
        return reader.constant(BigInt((await this.#matching(view, argument, 1)).length), BOOL);
      if ((name === "data" || name === "c_str") && view.array)
        return this.addressOf(await this.dereference(view.array));
    }
    return this.#fail(
      `nothing is called in the target, and ${name} cannot be read here. The standard library's ${METHODS} can`,
    );
  }

  addressOf({ type, at, bits }: Value): Value {
    if (typeof at !== "bigint" || bits) this.#fail("that has no address");
    return this.reader.constant(at, pointerTo(type, this.reader.debuggee.machine.pointerSize));
  }

  /** What a value counts as beside an operator: an atomic's number, a smart pointer's address, whether an optional is set. */
  async scalar(value: Value): Promise<Value> {
    const view = await this.#view(value);
    if (view?.kind === "pointer") return view.pointer;
    if (view?.kind === "holder")
      return view.held?.type.kind === "struct"
        ? this.reader.constant(1n, BOOL)
        : (view.held ?? this.reader.constant(0n, BOOL));
    if (value.type.kind === "struct") this.#fail(`${shortTypeName(value.type.name)} is no number`);
    return value.type.kind === "array" ? this.addressOf(await this.dereference(value)) : value;
  }

  async isTrue(value: Value): Promise<boolean> {
    const view = await this.#view(value);
    const isOptional = view?.kind === "holder" && view.empty !== "";
    return isOptional ? view.held !== undefined : (await this.number(value)) !== 0n;
  }

  async number(value: Value): Promise<bigint> {
    return (await this.reader.integer(await this.scalar(value))) ?? this.#fail("its memory cannot be read");
  }

  /** Undefined for what is no string. */
  async textOf(value: Value): Promise<string | undefined> {
    const view = await this.#view(value);
    if (view?.kind === "holder" && view.held?.type.kind === "struct") return this.textOf(view.held);
    const start = view?.kind === "text" ? view.characters : ((await this.reader.pointee(value)) ?? value);
    const unit = start.type.kind === "array" ? start.type.element : start === value ? undefined : start.type;
    if (!unit || !isCharacter(unit)) return undefined;
    const read = await readCharacters(
      this.reader,
      start,
      MAX_COMPARED,
      view?.kind === "text" || value.counted === true,
    );
    return read && !read.cut
      ? read.text
      : this.#fail(`a text is unreadable, or longer than ${MAX_COMPARED} characters`);
  }

  async #view(value: Value): Promise<View | undefined> {
    const view = await viewOf(this.reader, value);
    return view?.kind === "words" && view.text.startsWith("<") ? this.#fail(`an object is ${view.text}`) : view;
  }

  /** A string's characters are a list, and an adaptor has its container's items. */
  async #contents(object: Value): Promise<View | undefined> {
    let view = await this.#view(object);
    if (view?.kind === "holder" && view.held) view = await this.#view(view.held);
    if (view?.kind !== "text" || view.characters.type.kind !== "array") return view;
    const [array, { element, count }] = [view.characters, view.characters.type];
    return {
      kind: "list",
      size: count,
      array,
      at: async (index) => this.reader.part(array, index * element.size, element),
    };
  }

  async #leadsOn(value: Value): Promise<boolean> {
    return value.type.kind === "pointer" || ["pointer", "holder"].includes((await this.#view(value))?.kind ?? "");
  }

  #item({ size, at }: Items, index: number): Promise<Value> {
    return index >= 0 && index < size ? at(index) : this.#fail(`there is no item ${index}: the size is ${size}`);
  }

  /** The values of a map under this key, or the items of another container that equal it. */
  async #matching({ kind, size, at }: Items, wanted: Value, limit: number): Promise<Value[]> {
    const keyOf = async (value: Value) => (await this.textOf(value)) ?? this.number(value);
    const [key, found] = [await keyOf(wanted), [] as Value[]];
    for (let index = 0; index < size && found.length < limit; index++) {
      if (index === MAX_SEARCHED) this.#fail(`only the first ${MAX_SEARCHED} items are searched`);
      const item = await at(index);
      const [own = item, value = item] = kind === "map" ? await pairOf(this.reader, item) : [];
      if ((await keyOf(own)) === key) found.push(value);
    }
    return found;
  }

  #fail(why: string): never {
    throw evaluationFailed(why);
  }
}

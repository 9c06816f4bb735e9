// A Rust frame's values as their views show them, for the evaluator of Rust's reads.
import { hasCode } from "../../../../../base/errors.ts";
import type { Variable } from "../../../../../target/model.ts";
import {
  NotKnown,
  noItems,
  noLength,
  noVariable,
  type Plain,
  type RustValues,
} from "../../../../common/rust/evaluation.ts";
import type { ValueReader } from "../reader.ts";
import { floating } from "../scalars.ts";
import type { Value } from "../value.ts";
import { viewOf, whyUnreadable } from "../views/index.ts";
import { Access } from "./access.ts";

const MAX_REFERENCES = 8;

export interface RustFrame {
  valueOf(name: string): Promise<Value>;
  describe(value: Value): Promise<Variable>;
}

export class ViewedValues implements RustValues<Value> {
  constructor(
    private readonly reader: ValueReader,
    private readonly frame: RustFrame,
  ) {}

  variable(name: string): Promise<Value> {
    return this.frame.valueOf(name).catch((error: unknown) => {
      throw hasCode(error, "EVALUATION_FAILED") ? noVariable(name) : error;
    });
  }

  async dereference(outer: Value): Promise<Value> {
    let value = outer;
    for (let depth = 0; depth < MAX_REFERENCES; depth++) {
      const view = await this.#view(value);
      const inner = view?.kind === "holder" ? view.held : await this.reader.pointee(value);
      if (!inner) break;
      value = inner;
    }
    return value;
  }

  async field(owner: Value, name: string): Promise<Value> {
    const view = await this.#view(owner);
    const found = await this.reader.field(view?.kind === "variant" ? view.fields : owner, name.replace(/^\d/, "__$&"));
    if (found) return found;
    throw new NotKnown(`${owner.type.name} has no field ${name}.`, true);
  }

  async item(owner: Value, at: number): Promise<Value | undefined> {
    const [{ type }, view] = [owner, await this.#view(owner)];
    if (type.kind === "array")
      return at < type.count ? this.reader.part(owner, at * type.element.size, type.element) : undefined;
    if (view?.kind !== "list") throw noItems();
    return at < view.size ? view.at(at).catch((error: unknown) => unreadable(whyUnreadable(error))) : undefined;
  }

  async length(owner: Value): Promise<bigint> {
    const view = await this.#view(owner);
    const { type } = view?.kind === "text" ? view.characters : owner;
    if (type.kind === "array") return BigInt(type.count);
    if (view && "size" in view && view.kind !== "tuple") return BigInt(view.size);
    throw noLength(type.name);
  }

  async plain(value: Value): Promise<Plain<Value>> {
    const [{ reader }, { type }, view] = [this, value, await this.#view(value)];
    if (view?.kind === "variant") {
      const [first, second] = await reader.fields(view.fields, 2);
      return { variant: view.name, payload: first && { place: second ? view.fields : first.value } };
    }
    if (view?.kind === "text") return (await new Access(reader).textOf(value)) ?? unreadable();
    if (type.kind === "float") return Number(floating(await reader.bytes(value, type.size), type.size));
    if (type.kind !== "integer" && type.kind !== "bool" && type.kind !== "enum")
      throw new NotKnown(`${type.name} cannot be compared.`, true);
    const number = (await reader.integer(value)) ?? unreadable();
    if (type.kind !== "enum") return type.kind === "bool" ? number !== 0n : number;
    return { variant: type.constants.find((constant) => constant.value === number)?.name ?? unreadable("no variant") };
  }

  describe(value: Value): Promise<Variable> {
    return this.frame.describe(value);
  }

  async #view(value: Value) {
    const view = await viewOf(this.reader, value);
    return view?.kind === "words" ? unreadable(view.text) : view;
  }
}

function unreadable(why = "unreadable"): never {
  throw new NotKnown(`A value is ${why}.`);
}

// Evaluates Rust's reads over any engine's values. It runs nothing in the program.
import { evaluationFailed } from "../../../base/errors.ts";
import type { Variable } from "../../../target/model.ts";
import { type Method, parseRust, type RustExpression } from "./syntax.ts";

export type Scalar = bigint | number | boolean | string;
export interface Variant<Place> {
  variant: string;
  payload?: Value<Place>;
}
export type Plain<Place> = Scalar | Variant<Place>;
type Value<Place> = Plain<Place> | { place: Place };

/** How an engine reads one frame. Each goes through references, Box, Rc and Arc, and may throw `NotKnown`. */
export interface RustValues<Place> {
  variable(name: string): Promise<Place>;
  dereference(owner: Place): Promise<Place>;
  field(owner: Place, name: string): Promise<Place>;
  /** Undefined beyond the end. */
  item(owner: Place, at: number): Promise<Place | undefined>;
  length(owner: Place): Promise<bigint>;
  plain(place: Place): Promise<Plain<Place>>;
  describe(place: Place): Promise<Variable>;
}

/** Numbers and plain variables, which mean the same in C. */
const AS_IN_C = /^(?!.*\b(?:as|[A-Z]\w*)\b)[\w\s<>=!&|+*/%^()-]*$/;
const MAX_SHIFT = 128n;
const VARIANTS: Partial<Record<Method, string[]>> = {
  is_some: ["Some", "None"],
  is_none: ["None", "Some"],
  is_ok: ["Ok", "Err"],
  is_err: ["Err", "Ok"],
};

export class NotKnown extends Error {
  constructor(
    message: string,
    readonly mayBeTheDebuggers = false,
  ) {
    super(message);
  }
}

export const noVariable = (name: string) => new NotKnown(`This frame has no variable ${name}.`, true);
export const noItems = () =>
  new NotKnown("Only an array, a slice or a Vec can be indexed, and only by a number.", true);
export const noLength = (name: string) =>
  new NotKnown(`Only the len() of a string or a standard collection can be read, and ${name} is none.`);

/** Undefined for what the debugger is left to evaluate. */
export const rustTreeOf = (text: string) => (AS_IN_C.test(text) ? undefined : parseRust(text));

/** Undefined where the debugger `mayTry`, and may do better: it knows statics, and the fields that printers hide. */
export async function evaluateRust<Place>(
  tree: RustExpression,
  values: RustValues<Place>,
  mayTry: boolean,
): Promise<Variable | undefined> {
  try {
    const value = await new Evaluation(values).of(tree);
    if (typeof value !== "object")
      return { name: "", value: typeof value === "string" ? JSON.stringify(value) : String(value) };
    if ("place" in value) return await values.describe(value.place);
    throw new NotKnown("A variant can only be compared with a value.", true);
  } catch (error) {
    if (!(error instanceof NotKnown)) throw error;
    if (mayTry && error.mayBeTheDebuggers) return undefined;
    throw evaluationFailed(error.message);
  }
}

class Evaluation<Place> {
  constructor(private readonly values: RustValues<Place>) {}

  async of(node: RustExpression): Promise<Value<Place>> {
    switch (node.kind) {
      case "literal":
        return node.value;
      case "variable":
        return { place: await this.values.variable(node.name) };
      case "variant":
        return { variant: node.name, payload: node.payload && (await this.of(node.payload)) };
      case "field":
        return { place: await this.values.field(await this.#place(node.of), node.name) };
      case "index":
        return { place: await this.#item(await this.#place(node.of), await this.#plain(node.at)) };
      case "method":
        return this.#method(await this.#place(node.of), node.name);
      case "cast":
        return cast(await this.#plain(node.of), node.type);
      case "unary":
        return this.#unary(node.operator, node.of);
      case "binary":
        return this.#binary(node);
    }
  }

  async #place(node: RustExpression): Promise<Place> {
    const value = await this.of(node);
    if (typeof value === "object" && "place" in value) return this.values.dereference(value.place);
    throw new NotKnown("Only a variable has fields, items and methods.", true);
  }

  async #plain(node: RustExpression): Promise<Plain<Place>> {
    return this.#read(await this.of(node));
  }

  async #read(value: Value<Place>): Promise<Plain<Place>> {
    if (typeof value !== "object" || "variant" in value) return value;
    return this.values.plain(await this.values.dereference(value.place));
  }

  async #item(owner: Place, at: Plain<Place>): Promise<Place> {
    if (typeof at !== "bigint") throw noItems();
    const item = at < 0n ? undefined : await this.values.item(owner, Number(at));
    if (item === undefined) throw new NotKnown(`There is no item ${at}.`);
    return item;
  }

  async #method(owner: Place, name: Method): Promise<Scalar> {
    const variants = VARIANTS[name];
    if (!variants) {
      const length = await this.values.length(owner);
      return name === "len" ? length : length === 0n;
    }
    const value = await this.values.plain(owner);
    if (typeof value !== "object" || !variants.includes(value.variant))
      throw new NotKnown(`The value is neither ${variants.join(" nor ")}.`);
    return value.variant === variants[0];
  }

  async #unary(operator: string, node: RustExpression): Promise<Value<Place>> {
    if (operator === "*") return { place: await this.#place(node) };
    const value = await this.#plain(node);
    if (operator === "!" && typeof value === "boolean") return !value;
    if (operator === "-" && (typeof value === "bigint" || typeof value === "number")) return -value;
    throw new NotKnown(`${operator} does not apply to that value.`, true);
  }

  async #binary({ operator, left, right }: RustExpression & { kind: "binary" }): Promise<Scalar> {
    const a = await this.#plain(left);
    if (a === (operator === "||") && (operator === "||" || operator === "&&")) return a;
    const b = await this.#plain(right);
    if (operator === "==" || operator === "!=") return (await this.#areEqual(a, b)) === (operator === "==");
    if (typeof a === "object" || typeof b === "object" || kindOf(a) !== kindOf(b)) throw mismatch();
    const order = { "<": a < b, ">": a > b, "<=": a <= b, ">=": a >= b }[operator];
    if (order !== undefined) return order;
    if (typeof b === "boolean" && (operator === "||" || operator === "&&")) return b;
    if (kindOf(a) !== "number") throw mismatch();
    return typeof a === "bigint" && typeof b === "bigint"
      ? whole(operator, a, b)
      : real(operator, Number(a), Number(b));
  }

  async #areEqual(a: Plain<Place>, b: Plain<Place>): Promise<boolean> {
    if (kindOf(a) !== kindOf(b)) throw mismatch();
    if (typeof a !== "object" || typeof b !== "object") return a <= b && a >= b;
    if (a.variant !== b.variant) return false;
    if (a.payload === undefined || b.payload === undefined) return true;
    return this.#areEqual(await this.#read(a.payload), await this.#read(b.payload));
  }
}

const kindOf = (value: unknown) => (typeof value === "bigint" ? "number" : typeof value);
const mismatch = () => new NotKnown("The operator does not apply to values of these types.", true);

function cast(value: Plain<unknown>, type: string): Scalar {
  if (typeof value === "object" || typeof value === "string") throw new NotKnown("That value cannot be cast.", true);
  if (type.startsWith("f")) return Number(value);
  const bits = Number(type.slice(1)) || 64;
  const [low, high] = type.startsWith("u") ? [0, 2 ** bits - 1] : [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1];
  const number = BigInt(typeof value === "number" ? Math.trunc(Math.min(high, Math.max(low, value || 0))) : value);
  return low === 0 ? BigInt.asUintN(bits, number) : BigInt.asIntN(bits, number);
}

function whole(operator: string, a: bigint, b: bigint): bigint {
  if (b === 0n && "/%".includes(operator)) throw new NotKnown("It divides by zero.");
  if (/<<|>>/.test(operator) && (b < 0n || b > MAX_SHIFT)) throw new NotKnown("The shift is out of range.");
  const results: Record<string, () => bigint> = {
    "+": () => a + b,
    "-": () => a - b,
    "*": () => a * b,
    "/": () => a / b,
    "%": () => a % b,
    "&": () => a & b,
    "|": () => a | b,
    "^": () => a ^ b,
    "<<": () => a << b,
    ">>": () => a >> b,
  };
  const result = results[operator]?.();
  if (result === undefined) throw mismatch();
  return result;
}

function real(operator: string, a: number, b: number): number {
  const result = { "+": a + b, "-": a - b, "*": a * b, "/": a / b, "%": a % b }[operator];
  if (result === undefined) throw mismatch();
  return result;
}

// Evaluates Rust's reads over the values that the toolchain's printers show. It runs nothing in the program.
import type { FrameRef, Variable } from "../../../target/model.ts";
import type { Values } from "../client/values.ts";
import { type Method, type RustExpression, unescaped } from "./rust-syntax.ts";

type Scalar = bigint | number | boolean | string;
interface Variant {
  variant: string;
  /** As it is shown, or as it was written. */
  payload?: Value;
}
type Value = Scalar | Variant | Variable;

const MAX_FIELDS = 500;
const MAX_SHIFT = 128n;
const ADDRESS = /^0x[\da-f]+ /;
const VARIANTS: Partial<Record<Method, string[]>> = {
  is_some: ["Some", "None"],
  is_none: ["None", "Some"],
  is_ok: ["Ok", "Err"],
  is_err: ["Err", "Ok"],
};
const SEQUENCE = /^(?:[&*](?:mut |const )?)*(?:\[|(?:\w+::)+(?:Vec|VecDeque)<)|\[\d+\]$/;
const WRAPPER = /^(?:[&*](?:mut |const )?)*(?:\w+::)+(?:Rc|Arc)</;

export class NotKnown extends Error {
  constructor(
    message: string,
    readonly mayBeTheDebuggers = false,
  ) {
    super(message);
  }
}

const isVariable = (value: Value): value is Variable => typeof value === "object" && "name" in value;

export async function evaluateRust(tree: RustExpression, values: Values, place: FrameRef): Promise<Variable> {
  const value = await new Evaluation(values, place).of(tree);
  if (isVariable(value)) return value;
  if (typeof value === "object") throw new NotKnown("A variant can only be compared with a value.", true);
  return { name: "", value: typeof value === "string" ? JSON.stringify(value) : String(value) };
}

class Evaluation {
  #locals: Promise<Variable[]> | undefined;

  constructor(
    private readonly values: Values,
    private readonly place: FrameRef,
  ) {}

  async of(node: RustExpression): Promise<Value> {
    switch (node.kind) {
      case "literal":
        return node.value;
      case "variable":
        return this.#variable(node.name);
      case "variant":
        return { variant: node.name, payload: node.payload && (await this.of(node.payload)) };
      case "field":
        return this.#field(await this.#place(node.of), node.name);
      case "index":
        return this.#item(await this.#place(node.of), await this.#plain(node.at));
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

  async #variable(name: string): Promise<Variable> {
    this.#locals ??= this.values.locals(this.place);
    // Of those that shadow one another, LLDB lists each with its line, the innermost last.
    const found = (await this.#locals).findLast((local) => local.name.replace(/ @ .*/, "") === name);
    if (!found) throw new NotKnown(`This frame has no variable ${name}.`, true);
    return found;
  }

  /** Through Rc and Arc, as Rust goes. The debuggers go through references themselves. */
  async #place(node: RustExpression): Promise<Variable> {
    const value = await this.of(node);
    if (!isVariable(value)) throw new NotKnown("Only a variable has fields, items and methods.", true);
    return WRAPPER.test(value.type ?? "") ? this.#field(value, "value") : value;
  }

  async #plain(node: RustExpression): Promise<Scalar | Variant> {
    const value = await this.of(node);
    return plain(isVariable(value) && WRAPPER.test(value.type ?? "") ? await this.#field(value, "value") : value);
  }

  async #children({ handle }: Variable, offset: number, count: number) {
    return handle === undefined ? { variables: [], total: 0 } : this.values.children(handle, offset, count);
  }

  async #field(owner: Variable, name: string): Promise<Variable> {
    const { variables } = await this.#children(owner, 0, MAX_FIELDS);
    const found = variables.find((child) => child.name === name || child.name === `__${name}`);
    if (found) return found;
    const [only] = variables;
    if (only && variables.length === 1 && only.name.startsWith("*")) return this.#field(only, name);
    throw new NotKnown(`${owner.name} has no field ${name}.`, true);
  }

  async #item(owner: Variable, at: Scalar | Variant): Promise<Variable> {
    if (typeof at !== "bigint" || !SEQUENCE.test(owner.type ?? ""))
      throw new NotKnown("Only an array, a slice or a Vec can be indexed, and only by a number.", true);
    const [item] = at < 0n ? [] : (await this.#children(owner, Number(at), 1)).variables;
    if (!item) throw new NotKnown(`${owner.name} has no item ${at}.`);
    return item;
  }

  async #method(owner: Variable, name: Method): Promise<Scalar> {
    const variants = VARIANTS[name];
    if (!variants) {
      const length = await this.#length(owner);
      return name === "len" ? length : length === 0n;
    }
    const value = plain(owner);
    if (typeof value !== "object" || !variants.includes(value.variant))
      throw new NotKnown(`${owner.name} is neither ${variants.join(" nor ")}.`);
    return value.variant === variants[0];
  }

  async #length(owner: Variable): Promise<bigint> {
    const shown = owner.value.replace(ADDRESS, "");
    const size = /^(?:[^{"]*\()?size=(\d+)/.exec(shown)?.[1] ?? /\[(?:.*; )?(\d+)\]$/.exec(owner.type ?? "")?.[1];
    if (size !== undefined) return BigInt(size);
    const value = shown.startsWith('"') ? plain(owner) : undefined;
    if (typeof value === "string") return BigInt(Buffer.byteLength(value));
    if (!SEQUENCE.test(owner.type ?? ""))
      throw new NotKnown(`Only the len() of a string or a standard collection can be read, and ${owner.name} is none.`);
    return BigInt((await this.#children(owner, 0, 1)).total);
  }

  async #unary(operator: string, node: RustExpression): Promise<Value> {
    if (operator === "*") return this.#place(node);
    const value = await this.#plain(node);
    if (operator === "!" && typeof value === "boolean") return !value;
    if (operator === "-" && (typeof value === "bigint" || typeof value === "number")) return -value;
    throw new NotKnown(`${operator} does not apply to that value.`, true);
  }

  async #binary({ operator, left, right }: RustExpression & { kind: "binary" }): Promise<Scalar> {
    const a = await this.#plain(left);
    if (a === (operator === "||") && (operator === "||" || operator === "&&")) return a;
    const b = await this.#plain(right);
    if (operator === "==" || operator === "!=") return areEqual(a, b) === (operator === "==");
    if (typeof a === "object" || typeof b === "object" || kindOf(a) !== kindOf(b)) throw mismatch();
    const order = { "<": a < b, ">": a > b, "<=": a <= b, ">=": a >= b }[operator];
    if (order !== undefined) return order;
    if (typeof b === "boolean" && (operator === "||" || operator === "&&")) return b;
    if (kindOf(a) !== "number") throw mismatch();
    return typeof a === "bigint" && typeof b === "bigint"
      ? whole(operator, a, b)
      : real(operator, Number(a), Number(b));
  }
}

const kindOf = (value: Scalar | Variant) => (typeof value === "bigint" ? "number" : typeof value);
const mismatch = () => new NotKnown("The operator does not apply to values of these types.", true);

function areEqual(a: Scalar | Variant, b: Scalar | Variant): boolean {
  if (kindOf(a) !== kindOf(b)) throw mismatch();
  if (typeof a !== "object" || typeof b !== "object") return a <= b && a >= b;
  if (a.variant !== b.variant) return false;
  return a.payload === undefined || b.payload === undefined || areEqual(plain(a.payload), plain(b.payload));
}

/** Reads a value as the debugger shows it. */
function plain(value: Value): Scalar | Variant {
  if (!isVariable(value)) return value;
  const shown = value.value.replace(ADDRESS, "");
  if (/^(?:true|false)$/.test(shown)) return shown === "true";
  const [, digits, point = digits] = /^(-?\d+)(?: '.+')?$|^U\+(0x[\da-f]+) /.exec(shown) ?? [];
  if (point !== undefined) return /^(?:f32|f64|float|double)$/.test(value.type ?? "") ? Number(point) : BigInt(point);
  if (/^-?\d+(?:\.\d+)?(?:e[-+]?\d+)?$/i.test(shown)) return Number(shown);
  const character = /^'(.+)'$/.exec(shown)?.[1];
  if (character) return BigInt.asIntN(/^(?:signed )?char$/.test(value.type ?? "") ? 8 : 32, codeOf(character));
  if (/^".*"$/s.test(shown)) return shown.slice(1, -1);
  if (shown.startsWith('"')) throw new NotKnown(`${value.name} is too long for the debugger to read whole.`);
  const [, variant, inTuple, inStruct] =
    /^(?:[^({"]*::)?([A-Z]\w*)(?:\((.*)\)| ?(\{.*\}))?$/s.exec(withoutTypes(shown)) ?? [];
  if (!variant) throw new NotKnown(`${value.name} is ${shown}, which cannot be compared.`, true);
  // gdb escapes a string in there, and LLDB does not.
  const payload = inTuple?.includes("\\") ? `(${inTuple})` : (inTuple ?? inStruct);
  return { variant, payload: payload === undefined ? undefined : { name: `the value in ${variant}`, value: payload } };
}

const codeOf = (character: string) => BigInt(unescaped(character).codePointAt(0) ?? 0);

/** A type's arguments may hold brackets of their own. */
function withoutTypes(shown: string): string {
  const shorter = shown.replace(/^([\w:]*(?:<[^<>"]*)*)<[^<>"]*>/, "$1");
  return shorter === shown ? shown : withoutTypes(shorter);
}

function cast(value: Scalar | Variant, type: string): Scalar {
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

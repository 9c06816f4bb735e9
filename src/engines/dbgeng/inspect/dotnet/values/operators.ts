// C#'s operators and conversions, on numbers, truth values, strings and references.
import { evaluationFailed } from "../../../../../base/errors.ts";
import { ELEMENT } from "../../../../../formats/dotnet/signature.ts";
import { decimalText, typeNameOf } from "./preview.ts";
import { DOUBLE, FLOAT, INT, integer, LONG, type Primitive, type Value, type ValueReader } from "./reader.ts";

const MAX_COMPARED = 2 ** 20;
const [UINT, ULONG] = [9, 11];
const COMPARISONS: Record<string, (a: bigint | number, b: bigint | number) => boolean> = {
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
};
// biome-ignore format: a table
const ON_INTEGERS: Record<string, (a: bigint, b: bigint) => bigint> = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b, "%": (a, b) => a % b,
  "&": (a, b) => a & b, "|": (a, b) => a | b, "^": (a, b) => a ^ b, "<<": (a, b) => a << b, ">>": (a, b) => a >> b,
};
// biome-ignore format: a table
const ON_REALS: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b, "%": (a, b) => a % b,
};

export const truth = (value: boolean): Primitive => ({ kind: "primitive", element: ELEMENT.boolean, value });

export function present(value: Value): Value & { kind: Exclude<Value["kind"], "absent"> } {
  if (value.kind === "absent") throw evaluationFailed(`a value in it is ${value.why}`);
  return value;
}

export function isTrue(value: Value): boolean {
  const known = present(value);
  return known.kind === "primitive" ? Boolean(known.value) : known.kind !== "null";
}

/** A decimal counts as the nearest double. */
export async function numeric(reader: ValueReader, value: Value): Promise<Primitive & { value: bigint | number }> {
  const known = present(value);
  if (known.kind === "primitive" && typeof known.value !== "boolean") return { ...known, value: known.value };
  const bytes =
    known.kind === "struct" && known.type.definition === "System.Decimal"
      ? await reader.bytes(known.at, 16)
      : undefined;
  if (bytes) return { kind: "primitive", element: DOUBLE, value: Number(decimalText(bytes)) };
  throw evaluationFailed(`${typeNameOf(value) ?? "null"} is not a number`);
}

export function converted(reader: ValueReader, value: bigint | number, element: number): Primitive {
  if (element === FLOAT || element === DOUBLE)
    return { kind: "primitive", element, value: element === FLOAT ? Math.fround(Number(value)) : Number(value) };
  const whole = typeof value === "bigint" ? value : Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n;
  const wrap = [4, 6, INT, LONG, ELEMENT.nativeInt].includes(element) ? BigInt.asIntN : BigInt.asUintN;
  return integer(wrap(8 * reader.sizeOf(element), whole), element);
}

/** The type in which C# works out an operation on these two. */
function promoted(a: number, b: number): number {
  const [low, high] = [a, b].map((element) => (element > DOUBLE ? LONG : Math.max(element, INT))).sort((x, y) => x - y);
  return high === UINT && low === INT ? LONG : (high ?? INT);
}

export async function isEqual(reader: ValueReader, left: Value, right: Value): Promise<boolean> {
  const [a, b] = [present(left), present(right)];
  if (a.kind === "null" || b.kind === "null") return a.kind === b.kind;
  const [x, y] = await Promise.all([a, b].map((one) => reader.text(one, MAX_COMPARED)));
  if (x && y) return x.length === y.length && x.text === y.text;
  if (a.kind === "object" && b.kind === "object") return a.at === b.at;
  if (a.kind === "primitive" && b.kind === "primitive" && typeof a.value === "boolean") return a.value === b.value;
  if (x ?? y) throw evaluationFailed(`a string cannot be compared with ${typeNameOf(x ? b : a)}`);
  const [m, n] = [(await numeric(reader, a)).value, (await numeric(reader, b)).value];
  return m <= n && m >= n;
}

export async function binary(reader: ValueReader, operator: string, left: Value, right: Value): Promise<Value> {
  if (operator === "==" || operator === "!=")
    return truth((await isEqual(reader, left, right)) === (operator === "=="));
  const compare = COMPARISONS[operator];
  // As for a nullable value.
  if (left.kind === "null" || right.kind === "null") return compare ? truth(false) : { kind: "null" };
  const [x, y] = operator === "+" ? await Promise.all([left, right].map((one) => reader.text(one, MAX_COMPARED))) : [];
  if (x && y) return { kind: "text", text: x.text + y.text };
  const [a, b] = [await numeric(reader, left), await numeric(reader, right)];
  if (compare) return truth(compare(a.value, b.value));
  const isShift = operator === "<<" || operator === ">>";
  const element = promoted(a.element, isShift ? a.element : b.element);
  if (typeof a.value === "bigint" && typeof b.value === "bigint") {
    if (b.value === 0n && "/%".includes(operator)) throw evaluationFailed("division by zero");
    const second = isShift ? b.value & (element === LONG || element === ULONG ? 63n : 31n) : b.value;
    const result = converted(reader, ON_INTEGERS[operator]?.(a.value, second) ?? 0n, element);
    return "&|^".includes(operator) ? { ...result, enumeration: a.enumeration } : result;
  }
  const result = ON_REALS[operator]?.(Number(a.value), Number(b.value));
  if (result === undefined) throw evaluationFailed(`${operator} takes whole numbers`);
  return converted(reader, result, element);
}

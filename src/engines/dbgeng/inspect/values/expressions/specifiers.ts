// Visual Studio's format specifiers, such as `total,x` and `items,10`.
import { evaluationFailed } from "../../../../../base/errors.ts";
import type { ValueReader } from "../reader.ts";
import type { NumberFormat } from "../scalars.ts";
import { arrayOf, basicType, pointerTo } from "../types.ts";
import type { Value } from "../value.ts";
import { viewOf } from "../views/index.ts";
import { bstrAt } from "../views/windows.ts";
import { Access } from "./access.ts";

// biome-ignore format: a table
const FORMATS: Record<string, NumberFormat> = {
  x: "hex", X: "hex", h: "hex", xb: "hex", d: "decimal", b: "binary", o: "octal", c: "character", hr: "result", err: "error",
};
const [NARROW, WIDE, UTF32] = [basicType("char", 1), basicType("wchar_t", 2), basicType("char32_t", 4)];
const TEXTS = { s: NARROW, sb: NARROW, s8: NARROW, s8b: NARROW, su: WIDE, sub: WIDE, s32: UTF32, bstr: WIDE };
const NAMES = [...Object.keys(FORMATS), ...Object.keys(TEXTS), "!"].join("|");
const SPECIFIER = new RegExp(String.raw`,\s*(?=\S)(?:(\d{1,9})|\[([^,[\]]+)\])?\s*(${NAMES})?\s*$`);

export interface Specifier {
  /** An expression. */
  count?: string;
  name?: string;
  format?: NumberFormat;
}

/** Of a rebuilt expression, which has no literal that could hold a comma. */
export function splitSpecifier(text: string): [expression: string, Specifier] {
  const match = SPECIFIER.exec(text);
  if (!match) return [text, {}];
  const [, digits, bracketed, name] = match;
  return [text.slice(0, match.index), { count: digits ?? bracketed, name, format: FORMATS[name ?? ""] }];
}

/** The value as a text, as so many items, or without its view. */
export async function reshape(reader: ValueReader, value: Value, name = "", count?: number): Promise<Value> {
  if (name === "!") return { ...value, raw: true };
  const unit = TEXTS[name as keyof typeof TEXTS];
  if (!unit && count === undefined) return value;
  const access = new Access(reader);
  const view = await viewOf(reader, value);
  const whole = view?.kind === "text" ? view.characters : view && "array" in view ? view.array : undefined;
  const pointer = await access.scalar(whole ?? value);
  const [at, element] = [
    await access.number(pointer),
    unit ?? (pointer.type.kind === "pointer" && pointer.type.target),
  ];
  if (!element || element.size === 0) throw evaluationFailed("a count needs a pointer to a type with a size");
  if (name === "bstr") {
    const { characters } = (await bstrAt(reader, at)) ?? {};
    if (!characters) throw evaluationFailed("no BSTR is at this address");
    return { ...characters, counted: true };
  }
  const most = whole?.type.kind === "array" ? whole.type.count : Infinity;
  if (count === undefined && !whole)
    return reader.constant(at, pointerTo(element, reader.debuggee.machine.pointerSize));
  return { type: arrayOf(element, Math.max(0, Math.min(count ?? most, most))), at, counted: true };
}

// The C types of examples/crash/order.c, laid out as on x64.

interface Field {
  name: string;
  type: Type;
  offset: number;
}

export type Type = { name: string; size: number } & (
  | { kind: "integer"; signed: boolean; labels?: string[] }
  | { kind: "pointer"; to: Type }
  | { kind: "array"; of: Type; length: number }
  | { kind: "struct"; fields: Field[] }
  | { kind: "void" }
);

export const VOID: Type = { kind: "void", name: "void", size: 1 };
export const CHAR: Type = { kind: "integer", name: "char", size: 1, signed: true };
export const INT: Type = { kind: "integer", name: "int", size: 4, signed: true };
export const LONG: Type = { kind: "integer", name: "long long", size: 8, signed: true };
export const WORD: Type = { kind: "integer", name: "size_t", size: 8, signed: false };

export const TIERS = ["STANDARD", "SILVER", "GOLD"];
const TIER: Type = { kind: "integer", name: "Tier", size: 4, signed: true, labels: TIERS };

export function pointerTo(to: Type): Type {
  return { kind: "pointer", name: `${to.name}${to.kind === "pointer" ? "" : " "}*`, size: 8, to };
}

export function arrayOf(of: Type, length: number): Type {
  return { kind: "array", name: `${of.name}[${length}]`, size: of.size * length, of, length };
}

function alignmentOf(type: Type): number {
  if (type.kind === "array") return alignmentOf(type.of);
  return type.kind === "struct" ? Math.max(...type.fields.map((field) => alignmentOf(field.type))) : type.size;
}

export function struct(name: string, members: Record<string, Type>): Type & { kind: "struct" } {
  let size = 0;
  const align = (to: number) => Math.ceil(size / to) * to;
  const fields = Object.entries(members).map(([member, type]) => {
    const offset = align(alignmentOf(type));
    size = offset + type.size;
    return { name: member, type, offset };
  });
  return { kind: "struct", name, fields, size: align(Math.max(1, ...Object.values(members).map(alignmentOf))) };
}

export const STRING = pointerTo(CHAR);
export const PRODUCT = struct("Product", { code: arrayOf(CHAR, 8), price: INT, stock: INT });
export const ITEM = struct("Item", { code: arrayOf(CHAR, 8), quantity: INT });
export const ORDER = struct("Order", { id: INT, customer: STRING, tier: TIER, items: arrayOf(ITEM, 4) });

/** The types that a cast may name. */
export const NAMED_TYPES = new Map<string, Type>(
  [VOID, CHAR, INT, WORD, TIER, PRODUCT, ITEM, ORDER].map((type) => [type.name, type]),
);

/** `value` as a variable of this type would hold it. */
export function narrow(value: bigint, type: Type): bigint {
  return (type.kind === "integer" && type.signed ? BigInt.asIntN : BigInt.asUintN)(type.size * 8, value);
}

import { contentsOf } from "./library.ts";
import { isCharacter } from "./preview.ts";
import type { NamedValue, Value, ValueReader } from "./reader.ts";
import { visualisedChildren } from "./visualised-children.ts";

/** A child that the engine has already put into words. */
export interface Rendered {
  name: string;
  text: string;
  type?: string;
  open?: OpenChildren;
}

export type Child = NamedValue | Rendered;
/** A visualiser's children are counted only when they are asked for. */
export type OpenChildren = () => Promise<Children>;

export interface Children {
  total: number;
  at(index: number): Promise<Child>;
}

/** A value's parts, or undefined where its preview says all. A pointer to a struct has the struct's members. */
export async function childrenOf(reader: ValueReader, parent: Value): Promise<OpenChildren | undefined> {
  const value = parent.type.kind === "pointer" ? await reader.pointee(parent) : parent;
  if (!value || value.type.kind === "opaque" || value.type.kind === "function") return undefined;
  if (value !== parent && (isCharacter(value.type) || (await reader.bytes(value, 1)).length === 0)) return undefined;

  const contents = await contentsOf(reader, value);
  const visualised = contents ? undefined : await reader.visualisers.expressionOf(value);
  if (visualised)
    return () => visualisedChildren(reader.visualisers, visualised, { name: "[raw]", value: { ...value, raw: true } });
  const parts = partsOf(reader, contents ?? value, value !== parent);
  return parts && (async () => parts);
}

function partsOf(reader: ValueReader, whole: Value, isPointee: boolean): Children | undefined {
  const { type } = whole;
  if (type.kind === "array" && type.count > 0) {
    const element = (index: number) => reader.part(whole, index * type.element.size, type.element);
    return { total: type.count, at: async (index) => ({ name: `[${index}]`, value: element(index) }) };
  }
  if (type.kind === "struct" && type.members.length > 0)
    return {
      total: type.members.length,
      async at(index) {
        const member = type.members[index];
        if (!member) throw new RangeError(`No member ${index}`);
        return {
          name: member.isBase ? `(base) ${member.name}` : member.name,
          value: await reader.member(whole, member),
        };
      },
    };
  if (isPointee && type.kind === "pointer") return { total: 1, at: async () => ({ name: "*", value: whole }) };
  return undefined;
}

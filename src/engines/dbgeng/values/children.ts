import { contentsOf } from "./library.ts";
import { isCharacter } from "./preview.ts";
import type { NamedValue, Value, ValueReader } from "./reader.ts";

export interface Children {
  total: number;
  at(index: number): Promise<NamedValue>;
}

/** A value's parts, or undefined where its preview says all. A pointer to a struct has the struct's members. */
export async function childrenOf(reader: ValueReader, parent: Value): Promise<Children | undefined> {
  const value = parent.type.kind === "pointer" ? await reader.pointee(parent) : parent;
  if (!value || value.type.kind === "opaque" || value.type.kind === "function") return undefined;
  if (value !== parent && (isCharacter(value.type) || (await reader.bytes(value, 1)).length === 0)) return undefined;

  const whole = (await contentsOf(reader, value)) ?? value;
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
  if (value !== parent && type.kind === "pointer") return { total: 1, at: async () => ({ name: "*", value }) };
  return undefined;
}

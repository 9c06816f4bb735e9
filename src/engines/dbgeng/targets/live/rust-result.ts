// Where Rust's own calling convention leaves a result on x64.
import { unsignedOf } from "../../../../formats/cpu.ts";
import type { Type, TypeTable } from "../../inspect/values/types.ts";

const MAX_IN_REGISTERS = 16;
const MAX_DEPTH = 16;
/** A struct of the program's own may come from an `extern "C"` function, which the PDB does not mark. */
const ONLY_RUSTS = /^(?:\w+\$<|(?:core|alloc|std)::)/;

interface Scalar {
  offset: number;
  size: number;
  isFloat: boolean;
}

/** Its address or its bytes. Undefined for a small value of more than two scalars, which versions pass differently. */
export async function rustResult(
  types: TypeTable,
  type: Type,
  read: (register: string) => Promise<Uint8Array>,
): Promise<bigint | Uint8Array | undefined> {
  if (type.size > MAX_IN_REGISTERS) return unsignedOf(await read("rax"));
  if (!ONLY_RUSTS.test(type.name)) return undefined;
  const all = await scalarsOf(types, type, 0, 0);
  const scalars = [...new Map(all?.map((scalar) => [JSON.stringify(scalar), scalar])).values()];
  const [first, second, third] = scalars.sort((a, b) => a.offset - b.offset);
  if (!first || third || first.offset === second?.offset || first.size > 8) return undefined;
  const [integers, floats, bytes] = [["rax", "rdx"], ["xmm0", "xmm1"], new Uint8Array(type.size)];
  for (const { offset, size, isFloat } of scalars)
    bytes.set((await read((isFloat ? floats : integers).shift() ?? "")).subarray(0, size), offset);
  return bytes;
}

async function scalarsOf(types: TypeTable, type: Type, offset: number, depth: number): Promise<Scalar[] | undefined> {
  if (type.size === 0) return [];
  if (type.kind === "array" || depth > MAX_DEPTH) return undefined;
  if (type.kind !== "struct") return [{ offset, size: type.size, isFloat: type.kind === "float" }];
  const parts = await Promise.all(
    type.members.map(async (member) => scalarsOf(types, await types.get(member), offset + member.offset, depth + 1)),
  );
  return parts.every((part) => part !== undefined) ? parts.flat() : undefined;
}

// What a function has just returned, by Windows' calling conventions.

import { hex } from "../../../../base/numbers.ts";
import { unsignedOf } from "../../../../formats/cpu.ts";
import { TABLE, tableOf } from "../../../../formats/dotnet/metadata.ts";
import { ELEMENT } from "../../../../formats/dotnet/signature.ts";
import type { Frame, Variable } from "../../../../target/model.ts";
import type { ManagedMethod } from "../../inspect/dotnet/methods.ts";
import { DOUBLE, FLOAT } from "../../inspect/dotnet/values/reader.ts";
import type { ProcessView } from "../../inspect/process-view.ts";
import { resultRegister } from "./calls.ts";
import { rustResult } from "./rust-result.ts";

/** Room for a result lies this near in its caller's frame. */
const CALLER_FRAME_BYTES = 0x10000n;

const VOID = 1;
const NOT_READ: number[] = [VOID, ELEMENT.valueType, ELEMENT.typeVariable, ELEMENT.methodVariable];

/** Undefined for `void`. Without the function's type, it is the register's content. */
export async function returnValue(view: ProcessView, thread: number, callee: Frame): Promise<Variable | undefined> {
  const { client, machine, space } = view.debuggee;
  const scope = await view.threads.scopeOf(thread);
  const read = async (name: string) =>
    (await client.call("readRegisters", { scope, names: [name] }))[0]?.bytes ?? new Uint8Array();
  const [name, register] = [callee.function ?? "the function", resultRegister(view)];
  const result = await read(register);
  const start = callee.address && (await view.stacks.procedureAt(callee.address))?.start;
  const signature = start ? await client.call("typeAt", { address: space.toEngine(start) }) : undefined;
  const type = signature && (await view.variables.types.returnedBy(signature));
  if (!type || !/^x(?:64|86)$/.test(machine.name))
    return { name, value: `${hex(unsignedOf(result))} (in ${register})` };
  if (type.kind === "opaque") return undefined;

  const isX86 = machine.name === "x86";
  let at: bigint | Uint8Array = isX86 ? Buffer.concat([result, await read("edx")]) : result;
  if (type.kind === "float") at = isX86 ? fromExtended(await read("st0"), type.size) : await read("xmm0");
  if (callee.source?.file.endsWith(".rs") && (type.kind === "struct" || type.kind === "array" || type.size > 8)) {
    if (type.size === 0) return undefined;
    const found = isX86 ? undefined : await rustResult(view.variables.types, type, read);
    if (found === undefined) return { name, type: type.name, value: "<not read: its registers are not known>" };
    at = found;
  } else if (type.kind === "struct") {
    const [address, sp] = [unsignedOf(result), unsignedOf(await read(machine.pointers.sp))];
    // A small class comes back in memory if it is not plain, or if a method returns it. The PDB's reader tells neither.
    const isInFrame = address >= sp && address - sp < CALLER_FRAME_BYTES;
    if (![1, 2, 4, 8].includes(type.size) || type.traits?.hasDestructor || isInFrame) at = address;
  }
  return view.variables.describe(name, { type, at });
}

/** A struct's or a generic result is not read. */
export async function managedReturnValue(
  view: ProcessView,
  thread: number,
  { name, definition }: ManagedMethod,
): Promise<Variable | undefined> {
  const { client, machine } = view.debuggee;
  const [reader, assembly] = await Promise.all([view.dotnet.reader(), definition?.module.assembly()]);
  if (!reader || !definition || !assembly) return undefined;
  const { result } = assembly.signatureOf(definition.token);
  const type =
    result.element === ELEMENT.valueType && tableOf(result.token ?? 0) === TABLE.typeDef
      ? await reader.runtime.types.defined(definition.module, result.token ?? 0)
      : undefined;
  if (NOT_READ.includes(result.element) && !type?.isEnum) return undefined;
  const isReal = result.element === FLOAT || result.element === DOUBLE;
  const names = machine.name === "x86" ? (isReal ? ["st0"] : ["eax", "edx"]) : [isReal ? "xmm0" : "rax"];
  const registers = await client.call("readRegisters", { scope: await view.threads.scopeOf(thread), names });
  const bytes = Buffer.concat(registers.flatMap((register) => register.bytes ?? []));
  const at = names[0] === "st0" ? Buffer.from(fromExtended(bytes, reader.sizeOf(result.element))) : bytes;
  return view.dotnet.variables.describe(reader, name, await reader.read(at, result.element, type?.address));
}

/** x87's 80 bits as a float or a double. */
function fromExtended(bytes: Uint8Array, size: number): Uint8Array {
  const [fraction, top] = [unsignedOf(bytes.subarray(0, 8)), Number(unsignedOf(bytes.subarray(8, 10)))];
  const exponent = top & 0x7fff;
  const special = fraction << 1n === 1n << 64n ? Infinity : Number.NaN;
  const magnitude = exponent === 0x7fff ? special : (Number(fraction) / 2 ** 63) * 2 ** (exponent - 16383);
  return new Uint8Array((size === 4 ? Float32Array : Float64Array).of(top >> 15 ? -magnitude : magnitude).buffer);
}

import type { Evidence } from "../../../debugger/triage/evidence.ts";
import { effectiveAddress } from "../../../debugger/triage/operand.ts";
import type { Scope } from "../addon.ts";
import type { Debuggee } from "../debuggee.ts";
import { instructionText } from "../disassembly.ts";
import { orElse } from "../link.ts";
import { contextRegister, unsignedOf } from "../machine.ts";

/** What a 64-bit trap frame leaves out, or fills only sometimes. */
const NOT_IN_TRAP_FRAME = /^(?:rbx|r[sd]i|r1[2-5]|x19|x2[0-8])$/;

/** What the decoding of a crash may ask of this target. */
export function evidenceOf({ machine, space, modules }: Debuggee): Evidence {
  return {
    pointerSize: machine.pointerSize,
    read: (address, size) => space.read(address, size),
    locate: (address) => modules.locate(address),
  };
}

/** The same, with the registers and the instruction of the frame that faulted. */
export async function evidenceAt(
  debuggee: Debuggee,
  scope: Scope,
  context: Uint8Array,
  fromTrapFrame = false,
): Promise<Evidence> {
  const { link, space, machine } = debuggee;
  const partial = fromTrapFrame && machine.pointerSize === 8;
  const names = machine.generalRegisters.filter((name) => !(partial && NOT_IN_TRAP_FRAME.test(name)));
  const values = await link.call("readRegisters", { scope, names }).catch(orElse([]));
  const instructionPointer = contextRegister(machine, context, "ip");
  const address = space.toEngine(instructionPointer);
  const [line] = await link.call("disassemble", { scope, address, count: 1 }).catch(orElse([]));
  const text = line && instructionText(line.text);
  const registers = new Map(values.flatMap(({ name, bytes }) => (bytes ? [[name, unsignedOf(bytes)] as const] : [])));
  return {
    ...evidenceOf(debuggee),
    instructionPointer,
    stackPointer: contextRegister(machine, context, "sp"),
    registers,
    instruction: text ? { text, effectiveAddress: effectiveAddress(text, registers, machine.pointerSize) } : undefined,
  };
}

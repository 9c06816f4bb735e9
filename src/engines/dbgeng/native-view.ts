// Memory, registers and disassembly.
import type { AddressSpace, Disassembly, Memory, Registers } from "../../debugger/abilities.ts";
import type { Place } from "../../debugger/model.ts";
import { hex } from "../../debugger/numbers.ts";
import { RingsideError } from "../../errors.ts";
import { untilDeadline } from "./deadline.ts";
import type { Debuggee } from "./debuggee.ts";
import { explain } from "./link.ts";
import { unsignedOf } from "./machine.ts";
import { nameAddresses } from "./names.ts";
import type { Stacks } from "./stack/stacks.ts";
import type { ThreadTable } from "./threads.ts";
import type { Variables } from "./values/variables.ts";

function unreadable(address: bigint): RingsideError {
  return new RingsideError("MEMORY_UNAVAILABLE", `The memory at ${hex(address)} cannot be read.`);
}

export function refuseOtherSpaces({ kernel }: Debuggee, { physical, pid }: AddressSpace): void {
  if (pid === undefined && (kernel || !physical)) return;
  throw new RingsideError("UNSUPPORTED", `This target does not take ${pid === undefined ? "physical" : "pid"}.`, {
    next: "Leave the argument out. In a kernel, the command .process chooses whose memory is seen.",
  });
}

export function memoryOf(debuggee: Debuggee, variables: Variables): Memory {
  const { link, space, machine } = debuggee;
  const bits = 8 * machine.pointerSize;
  return {
    async resolve(expression, place) {
      const number = await variables.numberOf(expression, place);
      return number < 0n ? BigInt.asUintN(bits, number) : space.fromEngine(number);
    },
    async read(address, size, where) {
      refuseOtherSpaces(debuggee, where);
      const bytes = await (where.physical
        ? link.call("readMemory", { address, size, physical: true })
        : space.read(address, size));
      if (bytes.length === 0) throw unreadable(address);
      return bytes;
    },
    async find(pattern, { start, size }, limit, job) {
      const top = (1n << BigInt(bits)) - 1n;
      const last = size === undefined || start + size > top ? top : start + size - 1n;
      const request = { pattern, first: space.toEngine(start), last: space.toEngine(last), limit };
      const matches = await untilDeadline(job, (signal) => link.call("searchMemory", request, signal)).catch(
        explain("TIMEOUT", "The search did not finish", "Search a smaller range, or raise timeout_ms."),
      );
      return matches.map((address) => space.fromEngine(address));
    },
  };
}

const RECOVERED_REGISTER = /^(?:[er]?(?:ip|sp)|pc)$/;

export function registersOf({ link, machine }: Debuggee, stacks: Stacks): Registers {
  return {
    async read(place: Place, names = machine.generalRegisters) {
      const scope = await stacks.scopeOf(place);
      const asked = names.map((name) => name.replace(/^[@$]/, "").toLowerCase());
      const plain = scope.partial ? asked.filter((name) => RECOVERED_REGISTER.test(name)) : asked;
      if (plain.length < asked.length && names !== machine.generalRegisters)
        throw new RingsideError("INVALID_ARGUMENT", "This frame was recovered without its other registers.", {
          next: "Leave out names to see its instruction and stack pointers.",
        });
      return (await link.call("readRegisters", { scope, names: plain })).map(({ name, bytes }) => {
        if (bytes) return { name, value: unsignedOf(bytes), bits: 8 * bytes.length };
        throw new RingsideError("INVALID_ARGUMENT", `This ${machine.name} frame has no register ${name}.`, {
          next: "Leave out names to see the general registers.",
        });
      });
    },
  };
}

export function disassemblyOf(debuggee: Debuggee, threads: ThreadTable): Disassembly {
  const { link, space } = debuggee;
  return {
    async read(address, count) {
      const scope = await threads.scopeOf(await threads.eventThread());
      const lines = await link.call("disassemble", { scope, address: space.toEngine(address), count });
      if (lines.length === 0) throw unreadable(address);
      const instructions = lines.map((line) => ({
        address: space.fromEngine(line.address),
        bytes: Buffer.from(line.bytes).toString("hex"),
        text: instructionText(line.text),
      }));
      const names = await nameAddresses(debuggee, instructions);
      return instructions.map((instruction, index) => {
        const { module, function: name, displacement, source } = names[index] ?? {};
        const offset = displacement ? `+${hex(displacement)}` : "";
        const symbol = name ? `${module?.alias}!${name}${offset}` : debuggee.modules.locate(instruction.address);
        return { ...instruction, symbol, source };
      });
    },
  };
}

/** The engine has no typed disassembly: its line is the address, the bytes, then the instruction. */
export function instructionText(line: string): string {
  return line
    .trim()
    .replace(/^\S+\s+\S+\s+/, "")
    .replace(/\s+/g, " ");
}

import { RingsideError } from "../../../base/errors.ts";
import { type Cpu, unsignedOf } from "../../../formats/cpu.ts";
import type { Registers } from "../../../target/capabilities.ts";
import type { FrameRef } from "../../../target/model.ts";
import { noSuchRegister, registerName } from "../../common/replies.ts";
import type { EngineLocal } from "../protocol/addon.ts";
import type { Debuggee } from "./debuggee.ts";
import type { FrameScope, Stacks } from "./stack/stacks.ts";

/** Those that no call changes. */
const SEGMENT = /^[c-gs]s$/;

/** The general register that holds this one, such as rax for al. */
function wholeOf({ generalRegisters }: Cpu, name: string): string | undefined {
  const [, letter, pair, number] = /^(?:[er]?([a-d])[xlh]|[er]?([sd]i|[sbi]p)l?|[rwx](\d+)[dwb]?)$/.exec(name) ?? [];
  const stem = letter ? `${letter}x` : (pair ?? number);
  return generalRegisters.find((whole) => whole === name || (stem && whole.slice(1) === stem));
}

function isKnown(machine: Cpu, { known }: FrameScope, name: string): boolean {
  return !known || SEGMENT.test(name) || known.includes(wholeOf(machine, name) ?? "");
}

/** The engine would answer with a callee's value. `text` has an `@` before each register. */
export function refuseLostRegisters(machine: Cpu, scope: FrameScope, text: string): void {
  const names = scope.partial ? (text.toLowerCase().match(/(?<=@)\w+/g) ?? []) : [];
  const lost = names.find((name) => wholeOf(machine, name) && !isKnown(machine, scope, name));
  if (lost)
    throw new RingsideError("EVALUATION_FAILED", `This frame was recovered, and its ${lost} is unknown.`, {
      next: "Give frame 0 for the thread's own registers. debug_registers shows which of a frame's are known.",
    });
}

export function registersOf({ client, machine }: Debuggee, stacks: Stacks): Registers {
  return {
    async read(place: FrameRef, names = machine.generalRegisters) {
      const scope = await stacks.scopeOf(place);
      return (await client.call("readRegisters", { scope, names: names.map(registerName) })).map(({ name, bytes }) => {
        if (!bytes) throw noSuchRegister(machine.name, name);
        return { name, value: isKnown(machine, scope, name) ? unsignedOf(bytes) : undefined, bits: 8 * bytes.length };
      });
    },
  };
}

/** A recovered frame's other registers still hold its callees' values. */
export const isLost = ({ bytes, address }: EngineLocal, { partial, baseless }: FrameScope) =>
  bytes === undefined ? baseless === true && address !== undefined : partial === true;

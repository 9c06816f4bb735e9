import type { Registers } from "../../debugger/abilities.ts";
import type { Place } from "../../debugger/model.ts";
import { RingsideError } from "../../errors.ts";
import type { Debuggee } from "./debuggee.ts";
import { unsignedOf } from "./machine.ts";
import type { Stacks } from "./stack/stacks.ts";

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

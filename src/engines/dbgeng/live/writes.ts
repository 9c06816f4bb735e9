import type { Writes } from "../../../debugger/abilities.ts";
import { hex } from "../../../debugger/numbers.ts";
import { RingsideError } from "../../../errors.ts";
import { rebuildExpression } from "../guard/expression.ts";
import { explain, orElse } from "../link.ts";
import { bytesOf } from "../machine.ts";
import { refuseOtherSpaces } from "../memory.ts";
import type { ProcessView } from "../process-view.ts";

export function writesOf(view: ProcessView): Writes {
  const { debuggee, stacks, threads, variables, registers } = view;
  const { link, space } = debuggee;
  return {
    async variable(name, value, place) {
      const scope = await stacks.scopeOf(place);
      // Each side is read first, as only reading says why it fails.
      const [, assigned] = [await variables.valueOf(name, place), await variables.valueOf(value, place)];
      const local = (await link.call("locals", { scope })).find((one) => one.name === name.trim());
      const inRegister = local && local.address === undefined;
      if (inRegister && assigned.type.kind !== "struct")
        await link
          .call("writeLocal", { scope, name, value: rebuildExpression(value) })
          .catch(explain("EVALUATION_FAILED", "The variable is optimised away here", "Write its register instead."));
      else await variables.assign(name, value, place);
      view.changed();
      return variables.evaluate(name, place);
    },
    async register(name, value, thread) {
      const [register] = await registers.read({ thread, frame: 0 }, [name]);
      const bits = register?.bits ?? 0;
      if (!register || (BigInt.asUintN(bits, value) !== value && BigInt.asIntN(bits, value) !== value))
        throw new RingsideError("INVALID_ARGUMENT", `${value} does not fit the ${bits} bits of ${name}.`);
      const scope = await threads.scopeOf(thread);
      await link.call("writeRegister", { scope, name: register.name, bytes: bytesOf(value, bits / 8) });
      view.changed();
    },
    async memory(address, bytes, where) {
      refuseOtherSpaces(debuggee, where);
      const physical = where.physical === true;
      const request = { address: physical ? address : space.toEngine(address), bytes, physical };
      const written = await link.call("writeMemory", request).catch(orElse(0));
      view.changed();
      if (written < bytes.length)
        throw new RingsideError(
          "MEMORY_UNAVAILABLE",
          `${written} of ${bytes.length} bytes were written at ${hex(address)}.`,
          {
            next: "Check the address with debug_memory.",
          },
        );
    },
  };
}

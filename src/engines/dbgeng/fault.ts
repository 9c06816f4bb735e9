import type { Evidence } from "../../debugger/triage/evidence.ts";
import type { Debuggee } from "./debuggee.ts";

/** What the decoding of a crash may ask of this target. */
export function evidenceOf({ machine, space, modules }: Debuggee): Evidence {
  return {
    pointerSize: machine.pointerSize,
    read: (address, size) => space.read(address, size),
    locate: (address) => modules.locate(address),
  };
}

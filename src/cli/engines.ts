import type { EngineEntry } from "../debugger/engine.ts";
import { dbgEngEntry } from "../engines/dbgeng/entry.ts";
import { mockEntry } from "../engines/mock/entry.ts";
import type { Flags } from "./flags.ts";

/** The engines, in the order in which they are offered a request. */
export function listEngines({ mock, enginePath, symbols }: Flags): EngineEntry[] {
  return mock ? [mockEntry] : [dbgEngEntry({ enginePath, symbols })];
}

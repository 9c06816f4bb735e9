import type { EngineEntry } from "../debugger/engine.ts";
import { dapEntries } from "../engines/dap/entry.ts";
import { dbgEngEntry } from "../engines/dbgeng/entry.ts";
import { hyperDbgEntry } from "../engines/hyperdbg/entry.ts";
import { lldbEntry } from "../engines/lldb/entry.ts";
import { mockEntry } from "../engines/mock/entry.ts";
import { v8Entry } from "../engines/v8/entry.ts";
import type { Flags } from "./flags.ts";

/** The engines, in the order in which they are offered a request. */
export function listEngines({ mock, enginePath, symbols, kernel, hyperDbg, adapters }: Flags): EngineEntry[] {
  if (mock) return [mockEntry];
  return [
    lldbEntry,
    hyperDbgEntry(hyperDbg),
    v8Entry(adapters),
    ...dapEntries(adapters),
    dbgEngEntry({ enginePath, symbols, kernel }),
  ];
}

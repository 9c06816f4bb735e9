import type { EngineEntry } from "../../debugger/engine.ts";
import type { HyperDbgSettings } from "./settings.ts";

export function hyperDbgEntry(settings: HyperDbgSettings | undefined): EngineEntry {
  return {
    name: "hyperdbg",
    abilities: ["memory", "registers", "disassembly", "commands", "execution", "breakpoints", "writes", "hooks"],
    claims: (request) =>
      settings !== undefined &&
      request.kind === "attach" &&
      (request.pid ?? request.endpoint ?? request.kernel) === undefined,
    diagnose: async () => (await import("./diagnose.ts")).diagnose(settings),
    load: async () => (await import("./engine.ts")).createEngine(settings),
  };
}

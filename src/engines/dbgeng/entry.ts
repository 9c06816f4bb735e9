import type { EngineEntry } from "../../debugger/engine.ts";

export interface DbgEngSettings {
  /** The folder of dbgeng.dll, if the operator named one. */
  enginePath: string | undefined;
  /** The operator's symbol paths, in order. */
  symbolPaths: string[];
}

export function dbgEngEntry(flags: {
  enginePath: string | undefined;
  symbols: string | undefined;
  kernel?: string;
}): EngineEntry {
  return {
    name: "dbgeng",
    abilities: [
      "memory",
      "registers",
      "disassembly",
      "commands",
      "execution",
      "breakpoints",
      "writes",
      "stdin",
      "dumps",
    ],
    claims: async (request) => (await import("./claims.ts")).claims(request),
    diagnose: async () => (await import("./diagnose.ts")).diagnose(flags.enginePath),
    load: async () => (await import("./engine.ts")).createEngine(flags.enginePath, flags.symbols, flags.kernel),
  };
}

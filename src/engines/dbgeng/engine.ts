import type { Engine } from "../../debugger/engine.ts";
import { RingsideError } from "../../errors.ts";
import { operatorSymbolPaths } from "../../symbols/symbol-path.ts";
import { openDump } from "./dump/open.ts";

export function createEngine(enginePath: string | undefined, symbols: string | undefined): Engine {
  const settings = { enginePath, symbolPaths: operatorSymbolPaths(symbols, process.env) };
  return {
    open(request, context) {
      if (request.kind === "dump") return openDump(request, context, settings);
      throw new RingsideError("UNSUPPORTED", "DbgEng opens dumps only.", { next: "Use debug_open_dump." });
    },
  };
}

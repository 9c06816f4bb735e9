import type { Engine } from "../../debugger/engine.ts";
import { operatorSymbolPaths } from "../../symbols/symbol-path.ts";
import { openDump } from "./dump/open.ts";
import { openProcess } from "./live/open.ts";

export function createEngine(enginePath: string | undefined, symbols: string | undefined): Engine {
  const settings = { enginePath, symbolPaths: operatorSymbolPaths(symbols, process.env) };
  return {
    open(request, context) {
      return request.kind === "dump" ? openDump(request, context, settings) : openProcess(request, context, settings);
    },
  };
}

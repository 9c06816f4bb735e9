import type { Engine } from "../../debugger/engine.ts";
import { operatorSymbolPaths } from "../../symbols/symbol-path.ts";
import { openDump } from "./dump/open.ts";
import { kernelNamedBy } from "./kernel/connection.ts";
import { openKernel } from "./kernel/open.ts";
import { openProcess } from "./live/open.ts";
import { joinServer } from "./remote/join.ts";
import { isTrace, openTrace } from "./trace/open.ts";

export function createEngine(enginePath: string | undefined, symbols: string | undefined, kernel?: string): Engine {
  const settings = { enginePath, symbolPaths: operatorSymbolPaths(symbols, process.env) };
  return {
    async open(request, context) {
      const connection = request.kind === "attach" ? kernelNamedBy(request, kernel) : undefined;
      if (request.kind === "attach" && connection !== undefined)
        return openKernel(connection, request.noninvasive, context, settings);
      if (request.kind === "dump" && (await isTrace(request.path))) return openTrace(request, context, settings);
      if (request.kind === "attach" && request.endpoint !== undefined && request.pid === undefined)
        return joinServer(request, context, settings);
      return request.kind === "dump" ? openDump(request, context, settings) : openProcess(request, context, settings);
    },
  };
}

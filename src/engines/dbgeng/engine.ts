import type { Engine } from "../../debugger/engine.ts";
import { operatorSymbolPaths } from "../../symbols/symbol-path.ts";
import { isTrace } from "./dump/format.ts";
import { kernelNamedBy } from "./kernel/connection.ts";

/** The code for each kind of target loads on first use, as the host cannot start until it has. */
export function createEngine(enginePath: string | undefined, symbols: string | undefined, kernel?: string): Engine {
  const settings = { enginePath, symbolPaths: operatorSymbolPaths(symbols, process.env) };
  return {
    async open(request, context) {
      if (request.kind === "dump") {
        if (await isTrace(request.path)) return (await import("./trace/open.ts")).openTrace(request, context, settings);
        return (await import("./dump/open.ts")).openDump(request, context, settings);
      }
      if (request.kind === "attach") {
        const connection = kernelNamedBy(request, kernel);
        if (connection !== undefined)
          return (await import("./kernel/open.ts")).openKernel(connection, request.noninvasive, context, settings);
        if (request.endpoint !== undefined && request.pid === undefined)
          return (await import("./remote/join.ts")).joinServer(request, context, settings);
      }
      return (await import("./live/open.ts")).openProcess(request, context, settings);
    },
  };
}

import { dirname } from "node:path";
import { EFFECTS } from "../../../debugger/effects.ts";
import { RingsideError } from "../../../errors.ts";
import type { Adapter } from "../adapter.ts";

export const debugpy: Adapter = {
  name: "debugpy",
  exceptionFilters: { always: ["uncaught"], thrown: ["raised"] },
  expressionEffects: () => [...EFFECTS],
  async recipe(request, settings) {
    if (request.kind !== "launch") throw new RingsideError("UNSUPPORTED", "This adapter only launches.");
    const { program, args, cwd = dirname(program), env, stopOnEntry } = request;
    return {
      start: { command: settings.python?.pythonPath ?? "/usr/bin/python3", args: ["-m", "debugpy.adapter"] },
      verb: "launch",
      arguments: { program, args, cwd, env, stopOnEntry, console: "integratedTerminal" },
    };
  },
};

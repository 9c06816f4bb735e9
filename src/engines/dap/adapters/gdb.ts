import { dirname } from "node:path";
import { EFFECTS } from "../../../debugger/effects.ts";
import { RingsideError } from "../../../errors.ts";
import type { Adapter } from "../adapter.ts";

export const gdb: Adapter = {
  name: "gdb",
  exceptionFilters: { always: [], thrown: ["throw"] },
  expressionEffects: () => [...EFFECTS],
  async recipe(request, settings) {
    if (request.kind !== "launch") throw new RingsideError("UNSUPPORTED", "This adapter only launches.");
    const { program, args, cwd = dirname(program), env, stopOnEntry } = request;
    return {
      start: { command: settings.gdb?.path ?? "gdb", args: ["-q", "-nx", "-i", "dap"] },
      verb: "launch",
      arguments: { program, args, cwd, env, stopOnEntry },
    };
  },
};

import { dirname } from "node:path";
import { EFFECTS } from "../../../debugger/effects.ts";
import { RingsideError } from "../../../errors.ts";
import type { Adapter } from "../adapter.ts";

export const lldb: Adapter = {
  name: "lldb-dap",
  exceptionFilters: { always: [], thrown: ["cpp_throw"] },
  expressionEffects: () => [...EFFECTS],
  async recipe(request, settings) {
    if (request.kind !== "launch") throw new RingsideError("UNSUPPORTED", "This adapter only launches.");
    const { program, args, cwd = dirname(program), env, stopOnEntry } = request;
    return {
      start: { command: settings.lldb?.path ?? "lldb-dap-19", args: [] },
      verb: "launch",
      arguments: { program, args, cwd, env, stopOnEntry, runInTerminal: true },
    };
  },
};

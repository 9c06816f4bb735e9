import { dirname } from "node:path";
import { EFFECTS } from "../../../debugger/effects.ts";
import { RingsideError } from "../../../errors.ts";
import type { Adapter } from "../adapter.ts";

export const delve: Adapter = {
  name: "delve",
  exceptionFilters: { always: ["unrecovered-panic", "runtime-fatal-throw"], thrown: [] },
  expressionEffects: () => [...EFFECTS],
  async recipe(request, settings) {
    if (request.kind !== "launch") throw new RingsideError("UNSUPPORTED", "This adapter only launches.");
    const { program, args, cwd = dirname(program), env, stopOnEntry } = request;
    return {
      start: {
        command: settings.go?.path ?? "dlv",
        args: ["dap", "--listen=127.0.0.1:0"],
        cwd,
        announces: /listening at: \S+:(\d+)\s/,
      },
      verb: "launch",
      arguments: { program, args, cwd, env, stopOnEntry, mode: "debug" },
    };
  },
};

import { EFFECTS } from "../../../debugger/effects.ts";
import type { CustomAdapter } from "../../../debugger/settings.ts";
import { RingsideError } from "../../../errors.ts";
import type { Adapter } from "../adapter.ts";

/** An adapter from the configuration. Nothing is known of its language, so only a bare name is taken to be harmless. */
export function customAdapter(name: string, { command, args = [], port, launch }: CustomAdapter): Adapter {
  return {
    name,
    exceptionFilters: { always: ["uncaught"], thrown: ["raised", "all"] },
    expressionEffects: (expression) => (/^[A-Za-z_]\w*$/.test(expression) ? ["read"] : [...EFFECTS]),
    async recipe(request) {
      const reach = {
        start: command === undefined ? undefined : { command, args },
        address: port === undefined ? undefined : { host: "127.0.0.1", port },
      };
      if (request.kind === "dump") throw new RingsideError("UNSUPPORTED", `${name} opens no dumps.`);
      if (request.kind === "attach")
        return { ...reach, verb: "attach", arguments: { pid: request.pid, processId: request.pid } };
      const { program, args: words, cwd, env, stopOnEntry, options } = request;
      return {
        ...reach,
        verb: "launch",
        arguments: { ...launch, ...options, program, args: words, cwd, env, stopOnEntry },
      };
    },
  };
}

import type { EngineEntry } from "../../debugger/engine.ts";

const find = async (pid?: number) => (await import("./discovery.ts")).findInstances(pid);

export const lldbEntry: EngineEntry = {
  name: "lldb",
  abilities: ["commands", "execution", "breakpoints"],
  async claims(request) {
    if (request.kind !== "attach") return false;
    if (request.debugger !== undefined) return true;
    if (request.endpoint !== undefined) return /^(?:connection|unix-connect):\/\//i.test(request.endpoint);
    return request.pid !== undefined && (await find(request.pid)).length > 0;
  },
  discover: () => find(),
  diagnose: async () => (await import("./diagnose.ts")).diagnose(),
  load: async () => (await import("./engine.ts")).engine,
};

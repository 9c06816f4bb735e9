import { extname } from "node:path";
import type { OpenRequest } from "../../debugger/engine.ts";
import type { AdapterSettings } from "../../debugger/settings.ts";

/** The name of the adapter for a request that names none. */
export async function adapterFor(request: OpenRequest, { custom }: AdapterSettings): Promise<string | undefined> {
  if (request.kind !== "launch") return undefined;
  if (request.form !== "program") return request.form === "module" ? "debugpy" : undefined;
  const extension = extname(request.program).toLowerCase();
  const own = Object.keys(custom).find((name) => custom[name]?.extensions?.includes(extension));
  return own ?? { ".py": "debugpy", ".go": "delve", "": "lldb-dap" }[extension];
}

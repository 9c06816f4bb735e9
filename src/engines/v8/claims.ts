import type { AttachRequest } from "../../debugger/engine.ts";
import type { AdapterSettings } from "../../debugger/settings.ts";
import { isWinePid } from "../../platform/unix-process.ts";
import { isInspector, parseEndpoint } from "./endpoint.ts";
import { isNode } from "./node/pid.ts";

export async function claimsAttach({ pid, endpoint }: AttachRequest, { custom }: AdapterSettings): Promise<boolean> {
  if (endpoint === undefined) return pid !== undefined && (await isNode(pid)) && !(await isWinePid(pid));
  // An adapter may take only one connection, so its port is not asked.
  const port = Number(parseEndpoint(endpoint)?.port);
  return !Object.values(custom).some((adapter) => adapter.port === port) && isInspector(endpoint);
}

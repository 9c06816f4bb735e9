import type { OpenRequest } from "../../debugger/engine.ts";
import { identify } from "../../platform/executable.ts";
import { unixProcess } from "../../platform/unix-process.ts";

/** Other debuggers' addresses. DbgEng's own begin with a transport, as in `tcp:port=5005`. */
const PORT_OR_URL = /^(?:[^=]*:)?\d+$|^[\w+-]+:\/\//;

/** DbgEng is asked last, so it also takes the dumps and pids that nobody knows, and says what is wrong with them. */
export async function claims(request: OpenRequest): Promise<boolean> {
  if (request.kind === "dump") return true;
  if (request.kind === "attach") {
    if (request.endpoint !== undefined) return !PORT_OR_URL.test(request.endpoint);
    return request.pid === undefined || request.kernel !== undefined || !(await unixProcess(request.pid));
  }
  if (request.form !== "program") return false;
  return /\.(?:exe|com|scr)$/i.test(request.program) || (await identify(request.program))?.format === "pe";
}

import type { AttachRequest, OpenContext } from "../../../debugger/engine.ts";
import type { Target } from "../../../debugger/target.ts";
import { RingsideError } from "../../../errors.ts";
import { SymbolSearch } from "../../../symbols/search.ts";
import { STATUS } from "../addon.ts";
import { examine } from "../debuggee.ts";
import type { DbgEngSettings } from "../entry.ts";
import { Link } from "../link.ts";
import { Processes } from "../live/processes.ts";
import { ProcessView } from "../process-view.ts";
import { connect, parseEndpoint } from "./endpoint.ts";
import { JoinedTarget } from "./target.ts";
import { ServerVariables } from "./variables.ts";

/** DEBUG_DUMP_SMALL, the first of the qualifiers that stand for a file. */
const FIRST_FILE_QUALIFIER = 1024;
const ABANDON_GRACE_MS = 2000;

/** Joins the session of a debugger that runs a debug server. */
export async function joinServer(
  request: AttachRequest,
  { job, listener }: OpenContext,
  settings: DbgEngSettings,
): Promise<Target> {
  const endpoint = parseEndpoint(request.endpoint ?? "");
  const link = await Link.start(settings.enginePath, job);
  return link.orAbandon(job, ABANDON_GRACE_MS, async () => {
    job.progress("Joining the debugger");
    await connect(link, endpoint, "debug", (args) => link.call("joinServer", args));
    if ((await link.call("pollServer", {})).status === STATUS.noDebuggee)
      throw new RingsideError("ATTACH_FAILED", "That debugger has no target.", {
        next: "Have the person open a dump, process or kernel in it, then attach again.",
      });
    const facts = await link.call("describeTarget", {});
    // It finds nothing, so no path is ever handed to the server, whose own symbols are used.
    const search = new SymbolSearch({ folders: [], paths: [] });
    const view = new ProcessView(examine(link, facts, search, {}), ServerVariables);
    const isDump = facts.qualifier >= FIRST_FILE_QUALIFIER;
    const subject = facts.kernel ? (isDump ? "kernel dump" : "kernel") : isDump ? "dump" : "process";
    const pid = facts.kernel || !facts.pid ? "" : `, pid ${facts.pid}`;
    const target = new JoinedTarget({
      link,
      view,
      processes: new Processes(link, search, false, ServerVariables),
      listener,
      isDump,
      controllable: !isDump && !request.noninvasive,
      info: {
        engine: "dbgeng",
        origin: "attached",
        kernel: facts.kernel,
        simulated: false,
        description: `another debugger's ${subject}${pid}, Windows ${facts.version.join(".")}`,
        folders: [],
      },
    });
    await target.begin();
    return target;
  });
}

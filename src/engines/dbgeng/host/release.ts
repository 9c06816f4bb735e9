// Leaving a live target. This is the host's work, as it must also be done when the server has been killed.
import type { Disposition } from "../../../debugger/model.ts";
import { STATUS } from "../addon.ts";
import type { HostedEngine } from "./engine.ts";

/** DEBUG_END_* */
const END = { terminate: 1, detach: 2 };

/** Returns false if the target had ended by itself. */
export async function release(engine: HostedEngine, disposition: Disposition): Promise<boolean> {
  await engine.standStill();
  if (disposition !== "terminate") await engine.call("freeChildren", {});
  if ((await engine.call("lastEvent", {})).status === STATUS.noDebuggee) return false;
  if (disposition !== "terminate")
    for (const id of await engine.call("processes", {}))
      for (const command of [`|${id}s`, "bc *", ...(disposition === "suspend" ? ["~*n"] : [])])
        await engine.call("execute", { command, limit: 100_000 });
  await engine.call("endSession", { flags: disposition === "terminate" ? END.terminate : END.detach });
  return true;
}

// Leaving a live target. This is the host's work, as it must also be done when the server has been killed.
import type { Disposition } from "../../../debugger/model.ts";
import { BREAK_CODES, type LastEvent, STATUS, WAKE_CODE } from "../addon.ts";
import type { HostedEngine } from "./engine.ts";

/** DEBUG_END_* */
const END = { terminate: 1, detach: 2 };

/** Returns false if the target had ended by itself. */
export async function release(engine: HostedEngine, disposition: Disposition): Promise<boolean> {
  await engine.standStill();
  if (disposition !== "terminate") await engine.call("freeChildren", {});
  const last = await engine.call("lastEvent", {});
  if (last.status === STATUS.noDebuggee) return false;
  if (disposition !== "terminate") {
    await inEachProcess(engine, ["bd *", ...(disposition === "suspend" ? ["~*n"] : [])]);
    await drain(engine, last);
    if ((await engine.call("lastEvent", {})).status === STATUS.noDebuggee) return false;
    await inEachProcess(engine, ["bc *"]);
  }
  await engine.call("endSession", { flags: disposition === "terminate" ? END.terminate : END.detach });
  return true;
}

/** Other threads may have hit a breakpoint too. With no debugger to put them back, they would go on in mid-instruction. */
async function drain(engine: HostedEngine, { record, firstChance }: LastEvent): Promise<void> {
  if (record && (!firstChance || record.code === WAKE_CODE)) return;
  await engine.drain(record && !BREAK_CODES.includes(record.code) ? STATUS.goNotHandled : STATUS.goHandled);
}

async function inEachProcess(engine: HostedEngine, commands: string[]): Promise<void> {
  for (const id of await engine.call("processes", {}))
    for (const command of [`|${id}s`, ...commands]) await engine.call("execute", { command, limit: 100_000 });
}

// Releases a live target. That is the host's work, as it must also be done when the server has been killed.
import type { Disposition } from "../../../target/model.ts";
import {
  BREAK_CODES,
  CREATE_THREAD_EVENT,
  EXIT_PROCESS_EVENT,
  INT3,
  isRunningStatus,
  type LastEvent,
  STATUS,
  WAKE_CODE,
} from "../protocol/addon.ts";
import type { HostedEngine } from "./engine.ts";

/** DEBUG_END_* */
const END = { terminate: 1, detach: 2 };

/** Returns false if the target had ended by itself. */
export async function release(engine: HostedEngine, disposition: Disposition): Promise<boolean> {
  await engine.standStill();
  if (disposition !== "terminate") await engine.call("freeChildren", {});
  // The server may have gone between a resume and its wait, and a resume cannot be taken back.
  if (isRunningStatus((await engine.call("lastEvent", {})).status)) await engine.waitForBreak();
  const last = await engine.call("lastEvent", {});
  if (last.status === STATUS.noDebuggee) return false;
  // Halted at the last process's exit, the engine has nothing that it could resume.
  if (last.type === EXIT_PROCESS_EVENT && (await engine.call("processes", {})).length === 1) return false;
  if (disposition !== "terminate") {
    await engine.call("removeProbes", {});
    // With another processor type selected, the engine cannot resume a thread.
    await inEachProcess(engine, [".effmach #", "bd *", ...(disposition === "suspend" ? ["~*n"] : [])]);
    if ((await drain(engine, last)).status === STATUS.noDebuggee) return false;
    await inEachProcess(engine, ["bc *"]);
  }
  await engine.call("endSession", { flags: disposition === "terminate" ? END.terminate : END.detach });
  return true;
}

/** Other threads may have hit a breakpoint too. Once detached, nothing resets their instruction pointers, and they would resume in mid-instruction. */
async function drain(engine: HostedEngine, from: LastEvent): Promise<LastEvent> {
  let last = from;
  // Two, as the first may be one that was already on its way.
  for (let breakIns = 0; breakIns < 2; ) {
    const { record, firstChance, status } = last;
    if (status === STATUS.noDebuggee || (record && (!firstChance || record.code === WAKE_CODE))) break;
    await engine.drain(record && !BREAK_CODES.includes(record.code) ? STATUS.goNotHandled : STATUS.goHandled);
    last = await engine.call("lastEvent", {});
    const address = last.status === STATUS.break ? last.record?.address : undefined;
    const [code] = address === undefined ? [] : await engine.call("readMemory", { address, size: 1, physical: false });
    if (code === INT3 || last.type === CREATE_THREAD_EVENT) breakIns++;
  }
  return last;
}

async function inEachProcess(engine: HostedEngine, commands: string[]): Promise<void> {
  for (const id of await engine.call("processes", {}))
    for (const command of [`|${id}s`, ...commands]) await engine.call("execute", { command, limit: 100_000 });
}

import { BREAK_CODES, type DebugEvent, STATUS, WAKE_CODE } from "../addon.ts";
import { orElse } from "../link.ts";
import type { RunnerHooks } from "../live/runner.ts";
import { unsignedOf } from "../machine.ts";
import type { ProcessView } from "../process-view.ts";

const BREAK_ROUTINE = /^nt!_?(?:DbgBreakPointWithStatus|RtlpBreakWithStatusInstruction)/;
/** DBG_STATUS_CONTROL_C, the routine's argument when a debugger asked for the break. */
const ASKED_FOR = 1n;
const ARGUMENT_REGISTERS = ["rcx", "eax", "x0", "r0"];

/** Puts a process's judge to work on a kernel, whose threads are processors and whose break-ins have no thread. */
export function kernelJudge(view: ProcessView, judge: RunnerHooks["judge"]): RunnerHooks["judge"] {
  return async (event, pauseWanted) => {
    view.forget();
    const thread = await view.threads.eventThread();
    // A command has switched to another processor.
    if (event.kind === "exception" && event.record.code === WAKE_CODE) return { stop: { reason: "pause", thread } };
    if (!(await isBreakIn(view, event, thread))) return judge({ ...event, thread }, pauseWanted);
    return pauseWanted ? { stop: { reason: "pause", thread } } : { status: STATUS.ignoreEvent };
  };
}

async function isBreakIn({ debuggee: { link }, threads }: ProcessView, event: DebugEvent, thread: number) {
  if (event.kind !== "exception" || !BREAK_CODES.includes(event.record.code)) return false;
  const [place] = await link.call("nameAddresses", { addresses: [{ address: event.record.address }] });
  if (!BREAK_ROUTINE.test(place?.name ?? "")) return false;
  const scope = await threads.scopeOf(thread);
  const registers = await link.call("readRegisters", { scope, names: ARGUMENT_REGISTERS }).catch(orElse([]));
  const argument = registers.find(({ bytes }) => bytes)?.bytes;
  return argument !== undefined && BigInt.asUintN(32, unsignedOf(argument)) === ASKED_FOR;
}

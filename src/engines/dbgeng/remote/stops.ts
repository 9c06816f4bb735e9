// Why another debugger's target stands still.
import type { Stop } from "../../../debugger/model.ts";
import { backgroundJob } from "../../../platform/job.ts";
import { BREAK_CODES, type LastEvent, WAKE_CODE } from "../addon.ts";
import { bugcheckStop, exceptionStop } from "../fault/stops.ts";
import { noteBreakIn } from "../live/judge.ts";
import type { Process } from "../live/processes.ts";

/** The crash that the target stopped for, if it did. */
export async function crashOf({ view }: Process, last: LastEvent, isDump: boolean): Promise<Stop | undefined> {
  const { debuggee, threads } = view;
  const job = backgroundJob(0);
  const bugcheck = debuggee.kernel && (await bugcheckStop(view, job));
  if (bugcheck) return bugcheck;
  const raised = isDump ? await debuggee.link.call("storedException", {}) : last.record && { record: last.record };
  return raised && (isDump || !isBreak(last))
    ? exceptionStop(view, await threads.eventThread(), raised, job)
    : undefined;
}

export function isBreak({ record, firstChance }: LastEvent): boolean {
  return (
    record !== undefined && (record.code === WAKE_CODE || (firstChance === true && BREAK_CODES.includes(record.code)))
  );
}

/** Whether a debugger broke in, as against the program's own breakpoint instruction. */
export async function isBreakIn(process: Process, last: LastEvent): Promise<boolean> {
  if (!isBreak(last)) return false;
  return process.facts.kernel || noteBreakIn(process, await process.view.threads.eventThread());
}

import { RingsideError } from "../../errors.ts";
import { type Job, timeLeft } from "../../platform/job.ts";
import { stuck } from "./link.ts";

/** Even a call with no time left gets this long, as its work is not a wait. */
const LEAST_MS = 1000;
/** How long interrupted work may take to end. Some commands, such as `.sleep`, ignore interrupts. */
const GRACE_MS = 2000;

/** Runs work that the engine can interrupt, and interrupts it on cancellation and at the job's deadline. */
export async function untilDeadline<Result>(job: Job, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const interrupt = new AbortController();
  const abort = () => interrupt.abort();
  let timer = setTimeout(abort, Math.max(LEAST_MS, timeLeft(job)));
  const ignored = new Promise<never>((_resolve, reject) =>
    interrupt.signal.addEventListener("abort", () => {
      clearTimeout(timer);
      timer = setTimeout(() => reject(stuck()), GRACE_MS);
    }),
  );
  if (job.signal.aborted) abort();
  job.signal.addEventListener("abort", abort);
  try {
    return await Promise.race([work(interrupt.signal), ignored]);
  } catch (error) {
    throw job.signal.aborted ? new RingsideError("CANCELLED", "The call was cancelled.") : error;
  } finally {
    clearTimeout(timer);
    job.signal.removeEventListener("abort", abort);
  }
}

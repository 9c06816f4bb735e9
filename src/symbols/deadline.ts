import { setMaxListeners } from "node:events";
import { RingsideError } from "../errors.ts";
import type { Job } from "../platform/job.ts";

const PROGRESS_EVERY_MS = 1000;

/** Several searches of one job would otherwise each report the same thing. */
const lastReport = new WeakMap<Job, number>();

/**
 * Whether `work` ended in time; it goes on either way. The deadline counts only from when the work calls `slow`,
 * so that what is on the disk is found however late it is.
 */
export function endsInTime(job: Job, progress: () => string, work: (slow: () => void) => Promise<unknown>) {
  const timeLeft = () => Math.max(0, (job.patience ?? job.deadline) - performance.now());
  return new Promise<boolean>((resolve, reject) => {
    let over = false;
    let timer: NodeJS.Timeout | undefined;
    const end = (settle: () => void) => {
      over = true;
      clearTimeout(timer);
      job.signal.removeEventListener("abort", cancel);
      settle();
    };
    const cancel = () => end(() => reject(new RingsideError("CANCELLED", "The search for symbols was cancelled.")));
    const tick = () => {
      if (timeLeft() === 0) return end(() => resolve(false));
      if (performance.now() - (lastReport.get(job) ?? Number.NEGATIVE_INFINITY) >= PROGRESS_EVERY_MS) {
        lastReport.set(job, performance.now());
        job.progress(progress());
      }
      timer = setTimeout(tick, Math.min(PROGRESS_EVERY_MS, timeLeft()));
    };

    if (job.signal.aborted) return cancel();
    // One job waits for many modules at once.
    setMaxListeners(0, job.signal);
    job.signal.addEventListener("abort", cancel);
    work(() => {
      if (!over) timer ??= setTimeout(tick);
    }).then(
      () => end(() => resolve(true)),
      (error: unknown) => end(() => reject(error)),
    );
  });
}

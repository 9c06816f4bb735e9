import { RingsideError } from "../../errors.ts";
import { type Job, timeLeft } from "../../platform/job.ts";

/** Stops waiting when the job ends. The work goes on, as LLDB cannot be told to drop a command. */
export function within<T>(job: Job, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const end = (error?: unknown) => {
      clearTimeout(timer);
      job.signal.removeEventListener("abort", cancel);
      if (error) reject(error);
    };
    const cancel = () =>
      end(new RingsideError("CANCELLED", "The call was cancelled. LLDB finishes what it has begun."));
    const next = "It runs one command at a time: wait, or ask the person to answer or interrupt it at its prompt.";
    const timer = setTimeout(
      () => end(new RingsideError("TIMEOUT", "LLDB has not answered.", { next })),
      timeLeft(job),
    );
    job.signal.addEventListener("abort", cancel);
    if (job.signal.aborted) cancel();
    work.then(resolve, reject).finally(end).catch(reject);
  });
}

export const isTimeout = (error: unknown) => error instanceof RingsideError && error.code === "TIMEOUT";

import { RingsideError } from "../errors.ts";
import { type Job, timeLeft } from "../platform/job.ts";

/** Lets calls wait for something about the sessions to become true, without polling. */
export class Changes {
  readonly #waiters = new Set<() => void>();

  announce(): void {
    for (const check of [...this.#waiters]) check();
  }

  /** Returns when the condition holds or at the job's deadline; throws CANCELLED if the job is. */
  until(condition: () => boolean, job: Job): Promise<void> {
    return new Promise((resolve, reject) => {
      const finish = () => {
        clearTimeout(timer);
        this.#waiters.delete(check);
        job.signal.removeEventListener("abort", finish);
        if (!job.signal.aborted) resolve();
        else reject(new RingsideError("CANCELLED", "The wait was cancelled; the target was left as it is."));
      };
      const check = () => {
        if (job.signal.aborted || condition()) finish();
      };
      const timer = setTimeout(finish, Math.ceil(timeLeft(job)));
      this.#waiters.add(check);
      job.signal.addEventListener("abort", finish);
      check();
    });
  }
}

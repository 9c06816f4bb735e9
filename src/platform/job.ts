/** What long work needs from the call that asked for it. */
export interface Job {
  /** Aborted when the client cancels the call. */
  readonly signal: AbortSignal;
  /** When the caller wants an answer, as a `performance.now()` value. */
  readonly deadline: number;
  /** The caller's own deadline, where `deadline` was put off. Nothing that the answer can do without waits beyond it. */
  readonly patience?: number;
  /** Our own words only: progress messages travel outside the untrusted envelope. */
  progress(message: string): void;
}

/** A job that nobody watches or cancels, for work that no call is waiting on. */
export function backgroundJob(timeoutMs: number): Job {
  return { signal: new AbortController().signal, deadline: performance.now() + timeoutMs, progress() {} };
}

export function timeLeft(job: Job): number {
  return Math.max(0, job.deadline - performance.now());
}

import type { Job } from "../platform/job.ts";

/** For work that must be done even by a call that waits for nothing, or has used its time up in waiting. */
export function withAtLeast(job: Job, ms: number): Job {
  const earliest = performance.now() + ms;
  return {
    signal: job.signal,
    deadline: Math.max(job.deadline, earliest),
    patience: job.patience ?? job.deadline,
    progress: (message) => job.progress(message),
  };
}

/** The same job, which `signal` cancels too. */
export function cancellableBy(job: Job, signal: AbortSignal): Job {
  return {
    signal: AbortSignal.any([job.signal, signal]),
    deadline: job.deadline,
    patience: job.patience,
    progress: (message) => job.progress(message),
  };
}

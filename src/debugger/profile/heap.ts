import { execFile } from "node:child_process";
import { stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { messageOf, RingsideError } from "../../errors.ts";
import { inheritedEnvironment } from "../../platform/environment.ts";
import { type Job, timeLeft } from "../../platform/job.ts";

const MAX_READ_MB = 512;
const READER_HEAP_MB = 2048;

export interface HeapClass {
  name: string;
  count: number;
  /** Bytes of the objects themselves. */
  self: number;
  /** Bytes that would be freed with them. */
  retained: number;
}

/** Against a baseline, every number is a difference. */
export interface HeapSummary {
  bytes: number;
  /** Those that lead by retained size, then those that lead by count. */
  classes: HeapClass[];
}

/** Parsing takes seconds and several times the file's size in memory, so another process does it. */
export async function summariseHeap(file: string, baseline: string | undefined, job: Job): Promise<HeapSummary> {
  const files = baseline ? [file, baseline] : [file];
  const next = `Open ${file} in the Memory panel of Chrome DevTools.`;
  for (const one of files)
    if ((await stat(one)).size > MAX_READ_MB * 2 ** 20)
      throw new RingsideError("UNSUPPORTED", `The heap was saved, but none over ${MAX_READ_MB} MB is read.`, { next });
  const reader = fileURLToPath(new URL("heap-reader.cjs", import.meta.url));
  try {
    const { stdout } = await promisify(execFile)(
      process.execPath,
      [`--max-old-space-size=${READER_HEAP_MB}`, reader, ...files],
      { env: inheritedEnvironment(), signal: job.signal, timeout: Math.ceil(timeLeft(job)) + 1, windowsHide: true },
    );
    return JSON.parse(stdout);
  } catch (error) {
    if (job.signal.aborted) throw new RingsideError("CANCELLED", "The call was cancelled.");
    throw new RingsideError("ENGINE_FAILED", "The heap was saved, but is damaged or too large to read in time.", {
      next,
      detail: messageOf(error).slice(0, 500),
    });
  }
}

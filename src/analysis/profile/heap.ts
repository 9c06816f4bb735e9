import { stat } from "node:fs/promises";
import { type CallContext, throwIfCancelled, timeLeft } from "../../base/async.ts";
import { invalid, messageOf, RingsideError } from "../../base/errors.ts";
import { bundledScript, outputOf } from "../../os/run.ts";
import type { Retainers } from "../../target/managed.ts";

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
  /** The top types by retained size, then the top types by count. */
  classes: HeapClass[];
}

export interface HeapQuestion {
  file: string;
  baseline?: string;
  /** A class's name. */
  retainers?: string;
}

export const summariseHeap = (file: string, baseline: string | undefined, call: CallContext) =>
  askReader<HeapSummary>({ file, baseline }, call);

export async function heapRetainers(file: string, type: string, call: CallContext): Promise<Retainers> {
  const found = await askReader<Retainers>({ file, retainers: type }, call);
  if (found.total > 0) return found;
  throw invalid(`The heap has no object of the type ${type}.`, "Write it as debug_profile with kind heap does.");
}

/** Parsing takes seconds and several times the file's size in memory, so another process does it. */
async function askReader<Answer>(question: HeapQuestion, call: CallContext): Promise<Answer> {
  const { file, baseline } = question;
  const files = baseline ? [file, baseline] : [file];
  const next = `Open ${file} in the Memory panel of Chrome DevTools.`;
  for (const one of files)
    if ((await stat(one)).size > MAX_READ_MB * 2 ** 20)
      throw new RingsideError("UNSUPPORTED", `The heap was saved, but none over ${MAX_READ_MB} MB is read.`, { next });
  const args = [`--max-old-space-size=${READER_HEAP_MB}`, bundledScript("heap-reader"), JSON.stringify(question)];
  try {
    return JSON.parse(
      await outputOf(process.execPath, args, { signal: call.signal, timeout: Math.ceil(timeLeft(call)) + 1 }),
    );
  } catch (error) {
    throwIfCancelled(call);
    throw new RingsideError("ENGINE_FAILED", "The heap was saved, but is damaged or too large to read in time.", {
      next,
      detail: messageOf(error).slice(0, 500),
    });
  }
}

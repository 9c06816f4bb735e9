import { RingsideError } from "../../errors.ts";
import { type Job, timeLeft } from "../../platform/job.ts";
import { endsTheCall, failureText } from "../failure.ts";
import type { Thread } from "../model.ts";
import type { Session } from "../session.ts";
import { groupStacks, type ThreadStack } from "../stacks.ts";

/** Their symbols are then fetched side by side. */
const THREADS_AT_ONCE = 32;

/** Every thread's stack, the stopped one first. `unread` counts those for which the time did not suffice. */
export async function allStacks(session: Session, depth: number, job: Job) {
  const first = session.stop().thread;
  const threads = (await session.target.threads()).toSorted((a, b) => Number(b.id === first) - Number(a.id === first));
  const stacks: ThreadStack[] = [];
  const read = async (thread: Thread): Promise<ThreadStack> => {
    try {
      return { thread, stack: await session.stack(thread.id, depth, job) };
    } catch (error) {
      if (endsTheCall(error)) throw error;
      return { thread, stack: { frames: [], truncated: false }, failure: failureText(error) };
    }
  };
  while (stacks.length < threads.length && (stacks.length === 0 || timeLeft(job) > 0)) {
    if (job.signal.aborted) throw new RingsideError("CANCELLED", "The call was cancelled.");
    stacks.push(...(await Promise.all(threads.slice(stacks.length, stacks.length + THREADS_AT_ONCE).map(read))));
  }
  return { groups: groupStacks(stacks), unread: threads.length - stacks.length };
}

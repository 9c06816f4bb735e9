import { timeLeft } from "../../../../base/async.ts";
import type { Capabilities } from "../../../../target/capabilities.ts";
import type { TaskChain } from "../../../../target/managed.ts";
import type { Parts } from "../../client/adapter.ts";

const DEPTH = 64;
const ANSWER_MS = 500;

/** Each with the program's own frames, and the call that the innermost of them is in. */
export function goroutinesOf({ frames }: Parts): Capabilities["tasks"] {
  return async (call) => {
    const threads = (await frames.threads()).filter(({ name }) => name?.includes("[Go "));
    const entries: TaskChain[] = [];
    for (const { id } of threads) {
      if (timeLeft(call) < ANSWER_MS) break;
      const all = (await frames.stack(id, DEPTH)).frames;
      const first = all.findIndex(({ system }) => !system);
      const shown = first < 0 ? all.slice(-2, -1) : all.filter(({ system }) => !system);
      entries.push({ thread: id, frames: shown, awaits: all[first - 1]?.function, blocks: [] });
    }
    const unread = threads.length - entries.length;
    const notes = ["Each is a goroutine, without the runtime's own. Its number is a thread for debug_snapshot."];
    return { entries, notes: [...notes, ...(unread > 0 ? [`${unread} more were not read in time.`] : [])] };
  };
}

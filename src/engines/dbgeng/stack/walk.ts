import type { Job } from "../../../platform/job.ts";
import type { EngineFrame, Scope } from "../addon.ts";
import type { Debuggee } from "../debuggee.ts";
import { orElse } from "../link.ts";

export interface Walk {
  /** The thread. */
  scope: Scope;
  /** The registers to start from, where they are not the thread's own. */
  from: Uint8Array | undefined;
  limit: number;
}

/** A thread's frames, innermost first, as far as they lie in code. */
export async function walk(debuggee: Debuggee, request: Walk, job: Job): Promise<EngineFrame[]> {
  const { link, space, modules } = debuggee;
  for (;;) {
    const walked = await link.call("walkStack", request).catch(orElse([]));
    const frames = walked.map((frame) => ({ ...frame, address: space.fromEngine(frame.address) }));
    const stray = frames.findIndex((frame, index) => index > 0 && !modules.at(frame.address));
    if (stray > 0) frames.length = stray;
    const onStack = frames.flatMap((frame) => modules.at(frame.address) ?? []);
    if (!(await modules.fetch(onStack, job))) return frames;
  }
}

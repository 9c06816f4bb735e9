import type { Writes } from "../../../debugger/abilities.ts";
import type { Stack } from "../../../debugger/model.ts";
import type { TargetInfo, TargetListener } from "../../../debugger/target.ts";
import { writesOf } from "../live/writes.ts";
import type { ProcessView } from "../process-view.ts";
import { DbgEngTarget } from "../target.ts";
import { withBoundedSearch } from "./memory.ts";
import { releaseKernel } from "./release.ts";

/** The kernel of this machine. It never halts, so it has memory and modules but no registers, stacks or events. */
export class LocalKernel extends DbgEngTarget {
  readonly info: TargetInfo;
  readonly writes: Writes;

  constructor(view: ProcessView, info: TargetInfo, listener: TargetListener) {
    super(view, listener);
    this.info = info;
    this.writes = writesOf(view);
    this.state = { kind: "stopped", stop: { reason: "attach", thread: 0 } };
  }

  /** Nothing that was read stays true. */
  override get memory() {
    this.view.changed();
    return withBoundedSearch(this.view.memory);
  }

  override evaluate(...request: Parameters<DbgEngTarget["evaluate"]>) {
    this.view.changed();
    return super.evaluate(...request);
  }

  override async stack(): Promise<Stack> {
    return { frames: [], truncated: false };
  }

  override async locals() {
    return [];
  }

  advice(): string[] {
    return ["The local kernel keeps running: memory changes as it is read, and there are no stacks or registers."];
  }

  async close(): Promise<string> {
    const { link, modules } = this.view.debuggee;
    await releaseKernel(link, "resume", this.state);
    await modules.dispose().catch(() => {});
    return "The local kernel was never halted, and runs on.";
  }
}

import { win32 } from "node:path";
import type { Disposition, Stop } from "../../../debugger/model.ts";
import { backgroundJob } from "../../../platform/job.ts";
import { STATUS } from "../addon.ts";
import { analyzeAdvice, bugcheckStop } from "../fault/stops.ts";
import { type LiveParts, LiveTarget } from "../live/target.ts";
import { kernelJudge } from "./judge.ts";
import { withBoundedSearch } from "./memory.ts";
import { RECOVERY, releaseKernel } from "./release.ts";

export const LINK_LOST = `the link to the kernel was lost, or the engine's host process died. ${RECOVERY}`;
const RESTARTED = "the machine restarted or shut down, which voids its modules and breakpoints. Attach again.";
const KERNEL_IMAGE = /^nt(?:oskrnl|krnlmp|krnlpa|krpamp)\.exe$/i;

/** A kernel that has answered. */
export class ConnectedKernel extends LiveTarget {
  #released: Promise<string> | undefined;

  constructor(parts: LiveParts) {
    super(parts);
    const { runner } = parts;
    const { halted } = runner.hooks;
    const judge = kernelJudge(parts.root.view, runner.hooks.judge);
    let restarted = false;
    runner.hooks = {
      ...runner.hooks,
      judge: async (event, pauseWanted) => {
        restarted ||= event.kind === "load" && KERNEL_IMAGE.test(win32.basename(event.image ?? ""));
        return restarted ? { stop: { reason: "pause", thread: 0 } } : judge(event, pauseWanted);
      },
      halted: async (last, ...ending) => {
        if (this.#released) return undefined;
        if (!restarted && last.status !== STATUS.noDebuggee) return halted(last, ...ending);
        await this.close("resume");
        this.enter({ kind: "failed", cause: RESTARTED });
        return undefined;
      },
      failed: () => {
        if (!this.#released && this.state.kind !== "failed")
          this.enter({ kind: "failed", cause: "the engine could not follow the kernel" });
      },
    };
  }

  override get memory() {
    return withBoundedSearch(this.view.memory);
  }

  override advice(): string[] {
    const crashed = this.state.kind === "stopped" && this.state.stop.reason === "bugcheck";
    const next = crashed ? "go on with its bugcheck" : "run on";
    return [
      `The whole machine is halted. debug_save_dump keeps this state; closing lets the kernel ${next}.`,
      ...analyzeAdvice(this.view.debuggee),
    ];
  }

  override close(disposition: Disposition): Promise<string> {
    const { link, modules } = this.view.debuggee;
    this.#released ??= releaseKernel(link, disposition, this.state).finally(() => modules.dispose().catch(() => {}));
    return this.#released;
  }

  protected override lossText(): string {
    return LINK_LOST;
  }

  /** A bugcheck arrives as a plain break. */
  protected override async refine(stop: Stop): Promise<Stop> {
    if (stop.reason === "step" || stop.reason === "breakpoint") return stop;
    return (await bugcheckStop(this.view, backgroundJob(0))) ?? stop;
  }
}

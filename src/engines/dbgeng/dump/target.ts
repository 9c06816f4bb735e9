import type { Stop } from "../../../debugger/model.ts";
import type { TargetInfo, TargetListener } from "../../../debugger/target.ts";
import type { Job } from "../../../platform/job.ts";
import type { Debuggee } from "../debuggee.ts";
import { analyzeAdvice, bugcheckStop, exceptionStop } from "../fault/stops.ts";
import { ProcessView } from "../process-view.ts";
import { DbgEngTarget } from "../target.ts";
import type { PreparedDump } from "./prepare.ts";

export class DumpTarget extends DbgEngTarget {
  readonly info: TargetInfo;
  readonly #dump: PreparedDump;

  constructor(debuggee: Debuggee, dump: PreparedDump, info: TargetInfo, listener: TargetListener) {
    super(new ProcessView(debuggee), listener);
    this.#dump = dump;
    this.info = info;
  }

  /** Finds what the dump was written for, and leaves commands looking at it. */
  async triage(job: Job): Promise<void> {
    const { debuggee, threads, stacks } = this.view;
    const thread = await threads.eventThread();
    const crashed = await (debuggee.kernel ? bugcheckStop(this.view, job) : this.#exception(thread, job));
    const stop = crashed ?? { reason: "dump", thread };
    await debuggee.link.call("selectScope", { scope: await stacks.scopeOf({ thread, frame: 0 }) });
    this.state = { kind: "stopped", stop };
  }

  advice(): string[] {
    const { truncated, archived } = this.#dump;
    return [
      ...(truncated ? ["The file is cut short, so some memory is missing."] : []),
      ...(archived.length > 1 ? [`The archive holds ${archived.length} dumps; this is the largest.`] : []),
      ...analyzeAdvice(this.view.debuggee),
    ];
  }

  async close(): Promise<string> {
    await this.view.debuggee.link.close();
    await Promise.allSettled([this.view.debuggee.modules.dispose(), this.#dump.dispose()]);
    return "The dump was closed.";
  }

  async #exception(thread: number, job: Job): Promise<Stop | undefined> {
    const { minidump } = this.#dump;
    // The engine makes up a break for a dump that has no exception, and misreads the context of a WOW64 one.
    const stored = minidump ? minidump.exception : await this.view.debuggee.link.call("storedException", {});
    return stored && exceptionStop(this.view, thread, { ...stored, region: minidump?.regionAt }, job);
  }
}

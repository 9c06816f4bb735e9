import type { Stop } from "../../../debugger/model.ts";
import type { TargetInfo, TargetListener } from "../../../debugger/target.ts";
import { describeBugcheck } from "../../../debugger/triage/bugcheck.ts";
import { describeException } from "../../../debugger/triage/exception.ts";
import type { Debuggee } from "../debuggee.ts";
import { evidenceOf } from "../fault.ts";
import { DbgEngTarget } from "../target.ts";
import { ThreadTable } from "../threads.ts";
import type { PreparedDump } from "./prepare.ts";

const EXIT_GRACE_MS = 1000;

export class DumpTarget extends DbgEngTarget {
  readonly info: TargetInfo;
  readonly #dump: PreparedDump;

  constructor(debuggee: Debuggee, dump: PreparedDump, info: TargetInfo, listener: TargetListener) {
    super(debuggee, new ThreadTable(debuggee, dump.minidump?.threads), listener);
    this.#dump = dump;
    this.info = info;
  }

  /** Finds what the dump was written for, and leaves commands looking at it. */
  async triage(): Promise<void> {
    const stop = await (this.debuggee.kernel ? this.#bugcheck() : this.#exception());
    const scope = await this.stacks.scopeOf({ thread: stop.thread, frame: 0 });
    await this.debuggee.link.call("selectScope", { scope });
    this.state = { kind: "stopped", stop };
  }

  advice(): string[] {
    const { truncated, archived } = this.#dump;
    return [
      ...(truncated ? ["The file is cut short, so some memory is missing."] : []),
      ...(archived.length > 1 ? [`The archive holds ${archived.length} dumps; this is the largest.`] : []),
    ];
  }

  async close(): Promise<string> {
    await this.debuggee.link.host.close(EXIT_GRACE_MS);
    await Promise.allSettled([this.debuggee.modules.dispose(), this.#dump.dispose()]);
    return "The dump was closed.";
  }

  async #exception(): Promise<Stop> {
    const thread = await this.threadTable.eventThread();
    const { minidump } = this.#dump;
    // The engine makes up a break for a dump that has no exception.
    const stored = minidump && !minidump.exception ? undefined : await this.debuggee.link.call("storedException", {});
    if (!stored) return { reason: "dump", thread };
    this.stacks.startAtFault(thread, stored.context);
    return { reason: "exception", thread, crash: await describeException(stored.record, evidenceOf(this.debuggee)) };
  }

  async #bugcheck(): Promise<Stop> {
    const thread = await this.threadTable.eventThread();
    const bugcheck = await this.debuggee.link.call("bugcheck", {});
    if (!bugcheck?.code) return { reason: "dump", thread };
    return { reason: "bugcheck", thread, crash: await describeBugcheck(bugcheck, evidenceOf(this.debuggee)) };
  }
}

import type { Execution } from "../../../debugger/abilities.ts";
import { STATUS } from "../addon.ts";
import { type LiveParts, LiveTarget } from "../live/target.ts";

/** DEBUG_STATUS_REVERSE_* */
const REVERSE = { go: 11, stepOver: 13 };

/** A recorded run. It moves as a live process does, and backwards too, but nothing in it can be changed. */
export class TraceTarget extends LiveTarget {
  declare readonly execution: Execution;
  declare readonly dumps: undefined;
  readonly #parts: LiveParts;

  constructor(parts: LiveParts) {
    super(parts);
    this.#parts = parts;
    this.dumps = undefined;
    this.execution = this.#replaying(this.execution);
  }

  override get writes(): undefined {
    return undefined;
  }

  override advice(): string[] {
    return ["This is a recorded run: debug_continue takes reverse, and debug_step takes back."];
  }

  override async close(): Promise<string> {
    await this.#parts.link.close();
    await this.view.debuggee.modules.dispose();
    return "The trace was closed.";
  }

  #replaying(forwards: Execution): Execution {
    const { runner, link } = this.#parts;
    return {
      pause: forwards.pause,
      // What became of an exception is part of the record.
      resume: ({ reverse }) =>
        runner.run(() => link.call("setStatus", { status: reverse ? REVERSE.go : STATUS.go, byLine: true })),
      step: async (kind, thread) => {
        if (kind !== "back") return forwards.step(kind, thread);
        const scope = await this.view.threads.scopeOf(thread);
        await runner.run(() => link.call("setStatus", { status: REVERSE.stepOver, byLine: true, scope }));
      },
    };
  }
}

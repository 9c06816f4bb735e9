import type { Stop } from "../../../debugger/model.ts";
import { type Channel, orElse } from "../channel.ts";
import { Frames } from "../frames.ts";
import type { P } from "../protocol.ts";
import { isInternal, type Scripts } from "../scripts.ts";
import type { Sites } from "../sites.ts";
import { GROUP } from "../values.ts";
import { escapingFrame, isUsers } from "./escape.ts";
import { type Hook, hooksFor } from "./hooks.ts";
import { reportOf } from "./report.ts";

export interface Failure {
  stop: Omit<Stop, "thread">;
  /** What to show instead of the runner's frames. */
  frames?: Frames;
}

/** Finds the failures of the tests that one isolate runs. Exceptions pause it only once tests have begun. */
export class TestWatch {
  readonly #channel: Channel;
  readonly #scripts: Scripts;
  readonly #sites: Sites;
  readonly #hooks = new Map<string, Hook>();
  #planted: Promise<unknown> = Promise.resolve();

  constructor(channel: Channel, scripts: Scripts, sites: Sites) {
    this.#channel = channel;
    this.#scripts = scripts;
    this.#sites = sites;
    channel.on("Debugger.scriptParsed", ({ scriptId, url }) => {
      const hooks = hooksFor(url);
      if (hooks.length > 0) this.#planted = Promise.allSettled([this.#planted, this.#plant(scriptId, hooks)]);
    });
  }

  async settled(): Promise<void> {
    await this.#planted;
  }

  async failureAt(paused: P.Debugger.PausedEvent): Promise<Failure | undefined> {
    const { reason, data, hitBreakpoints = [], callFrames } = paused;
    if (reason === "exception" || reason === "promiseRejection") {
      const call = await escapingFrame(paused, this.#scripts);
      const crash = call && (await reportOf(this.#channel, call, data, false));
      if (!crash) return undefined;
      const shown = callFrames.filter(({ location }) => !isInternal(this.#scripts.get(location.scriptId)?.url ?? ""));
      // What awaits the test is only its runner, many frames deep.
      const isAwaitedByUser = paused.asyncStackTrace?.callFrames.some(({ scriptId }) =>
        isUsers(this.#scripts.get(scriptId)),
      );
      const frames = isAwaitedByUser ? undefined : new Frames({ ...paused, asyncStackTrace: undefined }, this.#scripts);
      return { stop: { reason: "test failure", crash, frame: shown.indexOf(call) }, frames };
    }
    const hook = hitBreakpoints.map((id) => this.#hooks.get(id)).find(Boolean);
    if (hook?.error && callFrames[0]) return this.#recorded(callFrames[0], hook.error);
    if (hook) await this.#sites.seeAllExceptions(true);
    return undefined;
  }

  /** The test's frame has gone, and the error's own stack is what is left. */
  async #recorded(call: P.Debugger.CallFrame, expression: string): Promise<Failure | undefined> {
    const channel = this.#channel;
    const request = { callFrameId: call.callFrameId, expression, objectGroup: GROUP, generatePreview: true };
    const { result: error } = await channel.send("Debugger.evaluateOnCallFrame", request);
    const crash = await reportOf(channel, call, error, true);
    if (!crash) return undefined;
    const thrown = await channel
      .send("Runtime.getExceptionDetails", { errorObjectId: error.objectId ?? "" })
      .catch(orElse(undefined));
    crash.details.push({ label: "locals", value: "not available, as this is where the runner records the failure" });
    const frames = new Frames(
      { reason: "exception", callFrames: [] },
      this.#scripts,
      thrown?.exceptionDetails?.stackTrace,
    );
    return { stop: { reason: "test failure", crash }, frames };
  }

  async #plant(scriptId: string, hooks: Hook[]): Promise<void> {
    // Jest loads its runner anew for each file, whose imports need not be watched either.
    await this.#sites.seeAllExceptions(false);
    const text = (await this.#scripts.get(scriptId)?.text()) ?? "";
    for (const hook of hooks) {
      const match = hook.after.exec(text);
      if (!match) continue;
      const lines = text.slice(0, match.index + match[0].length).split("\n");
      const location = { scriptId, lineNumber: lines.length - 1, columnNumber: lines.at(-1)?.length };
      const { breakpointId } = await this.#channel.send("Debugger.setBreakpoint", {
        location,
        condition: hook.condition,
      });
      this.#hooks.set(breakpointId, hook);
    }
  }
}

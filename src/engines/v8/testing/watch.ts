import { stripVTControlCharacters } from "node:util";
import { Mutex } from "../../../base/async.ts";
import { orElse } from "../../../base/errors.ts";
import { Logger } from "../../../base/log.ts";
import type { Crash, Stop } from "../../../target/model.ts";
import type { V8Breakpoints } from "../breakpoints.ts";
import type { Channel } from "../channel.ts";
import { Frames } from "../frames.ts";
import { previewOf } from "../preview.ts";
import type { P } from "../protocol.ts";
import { asOwn, isInternal, type Scripts } from "../scripts.ts";
import { GROUP } from "../values.ts";
import { escapingFrame, isUsers } from "./escape.ts";
import { type Hook, hooksFor, STATE } from "./hooks.ts";

export interface Failure {
  stop: Omit<Stop, "thread">;
  /** What to show instead of the runner's frames. */
  frames?: Frames;
}

/** Finds the failures of the tests that one isolate runs. Exceptions pause it only once tests have begun. */
export class TestWatch {
  readonly #hooks = new Map<string, Hook>();
  readonly #setting = new Mutex();

  constructor(
    private readonly channel: Channel,
    private readonly scripts: Scripts,
    private readonly breakpoints: V8Breakpoints,
    private readonly run: { hasBegun: boolean },
  ) {
    channel.on("Debugger.scriptParsed", ({ scriptId, url }) => {
      const hooks = hooksFor(url);
      if (hooks.length > 0)
        this.#setting
          .run(() => this.#setHooks(scriptId, hooks))
          .catch(new Logger("v8").ignored("Watching a test runner"));
    });
  }

  async settled(): Promise<void> {
    await this.#setting.idle();
  }

  async failureAt(paused: P.Debugger.PausedEvent): Promise<Failure | undefined> {
    const { reason, data, hitBreakpoints = [], callFrames } = paused;
    if (reason === "exception" || reason === "promiseRejection") {
      const call = await escapingFrame(paused, this.scripts);
      const crash = call && (await reportOf(this.channel, call, data, false));
      if (!crash) return undefined;
      const shown = callFrames.filter(({ location }) => !isInternal(this.scripts.get(location.scriptId)?.url ?? ""));
      // What awaits the test is only its runner, many frames deep.
      const isAwaitedByUser = paused.asyncStackTrace?.callFrames.some(({ scriptId }) =>
        isUsers(this.scripts.get(scriptId)),
      );
      const frames = isAwaitedByUser ? undefined : new Frames({ ...paused, asyncStackTrace: undefined }, this.scripts);
      return { stop: { reason: "test failure", crash, frame: shown.indexOf(call) }, frames };
    }
    const hook = hitBreakpoints.map((id) => this.#hooks.get(id)).find(Boolean);
    if (hook?.error && callFrames[0]) return this.#recorded(callFrames[0], hook.error);
    this.run.hasBegun ||= hook !== undefined;
    if (hook) await this.breakpoints.seeAllExceptions(true);
    return undefined;
  }

  /** The names of those that have begun and not ended. */
  async runningTests({ callFrameId }: P.Debugger.CallFrame): Promise<string | undefined> {
    const expression = asOwn(`${STATE}?.running.filter((one) => !one.done()).map((one) => one.name).join(", ")`);
    const request = { callFrameId, expression, silent: true };
    const answer = await this.channel.send("Debugger.evaluateOnCallFrame", request).catch(orElse(undefined));
    return (answer?.result.type === "string" && answer.result.value) || undefined;
  }

  /** The test's frame has gone, and the error's own stack is what is left. */
  async #recorded(call: P.Debugger.CallFrame, expression: string): Promise<Failure | undefined> {
    const channel = this.channel;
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
      this.scripts,
      thrown?.exceptionDetails?.stackTrace,
    );
    return { stop: { reason: "test failure", crash }, frames };
  }

  async #setHooks(scriptId: string, hooks: Hook[]): Promise<void> {
    // Jest loads its runner anew for each file, whose imports need not be watched either.
    await this.breakpoints.seeAllExceptions(false);
    const text = (await this.scripts.get(scriptId)?.text()) ?? "";
    for (const hook of hooks) {
      const match = hook.after.exec(text);
      if (!match) continue;
      const lines = text.slice(0, match.index + match[0].length).split("\n");
      const location = { scriptId, lineNumber: lines.length - 1, columnNumber: lines.at(-1)?.length };
      const { breakpointId } = await this.channel.send("Debugger.setBreakpoint", {
        location,
        condition: hook.condition,
      });
      this.#hooks.set(breakpointId, hook);
    }
  }
}

/**
 * Runs in the process under test. Only an assertion of equality has an expected value, whatever the others put in that
 * field, and among tests that run at once the failing one is not known.
 */
const READ = `function (error, recorded) {
  const running = this.running.filter((one) => !one.done());
  const leaves = running.filter((one) => !one.own || !running.some(({ parent }) => parent === one.own));
  const isSkip = error?.code === "VITEST_PENDING" || /^Pending(Error)?$/.test(error?.constructor?.name);
  if (!recorded && (this.seen.includes(error) || isSkip || leaves.some((one) => one.mayFail)))
    return undefined;
  this.seen.push(error);
  const message = typeof error?.message === "string" ? error.message : undefined;
  const jest = error?.matcherResult;
  const compares = jest
    ? !jest.pass && /^to(Be|Equal|StrictEqual)$/.test(jest.name)
    : error?.code === "ERR_ASSERTION"
      ? /^(==|(deep)?(strict)?equal)$/i.test(error.operator)
      : error?.showDiff && !/^not/.test(error.operator) && /Object.is equality|to (deeply |strictly )?equal/.test(message);
  const { expected, actual } = jest ?? error ?? {};
  return { message, ...(leaves.length === 1 && { test: leaves[0].name }), ...(compares && { expected, actual }) };
}`;

/** Undefined for what has been shown already, and for a test that is meant to fail. */
export async function reportOf(
  channel: Channel,
  { callFrameId }: P.Debugger.CallFrame,
  error: P.Runtime.RemoteObject,
  recorded: boolean,
): Promise<Crash | undefined> {
  const quiet = { objectGroup: GROUP, silent: true };
  const state = (await channel.send("Debugger.evaluateOnCallFrame", { ...quiet, callFrameId, expression: STATE }))
    .result;
  if (!state.objectId) return undefined;
  const { objectId, value, unserializableValue } = error;
  const { result, exceptionDetails } = await channel.send("Runtime.callFunctionOn", {
    ...quiet,
    objectId: state.objectId,
    functionDeclaration: READ,
    arguments: [{ objectId, value, unserializableValue }, { value: recorded }],
  });
  if (!result.objectId || exceptionDetails) return undefined;
  const request = { objectId: result.objectId, ownProperties: true, generatePreview: true };
  const facts = (await channel.send("Runtime.getProperties", request)).result;
  const fact = (label: string) => facts.find(({ name }) => name === label)?.value;
  const details = ["test", "expected", "actual"].flatMap((label) => {
    const found = fact(label);
    return found ? [{ label, value: label === "test" ? String(found.value) : previewOf(found) }] : [];
  });
  const message = stripVTControlCharacters(fact("message")?.value || previewOf(error));
  return { summary: message.replace(/\s*\n\s*/g, " ").trim(), code: error.className ?? error.type, details };
}

import { basename } from "node:path";
import { type CallContext, timeLeft } from "../../base/async.ts";
import { orElse } from "../../base/errors.ts";
import type { Capabilities, CapabilityName } from "../../target/capabilities.ts";
import type { Disposition, FrameRef, Module, StepKind } from "../../target/model.ts";
import type { Target, TargetInfo, TargetListener } from "../../target/target.ts";
import { V8Breakpoints } from "./breakpoints.ts";
import type { Channel } from "./channel.ts";
import { protocolCommands } from "./commands.ts";
import { BEFORE_THE_THROW, V8ExecutionControl } from "./execution.ts";
import { checkThread, THREAD } from "./frames.ts";
import { expressionEffects, mayProveToExecute, readOf, whyNotARead } from "./guard/expression.ts";
import { withNames } from "./imports.ts";
import { liveEdits } from "./live-edit.ts";
import { Profiler } from "./profile/profiler.ts";
import type { P } from "./protocol.ts";
import { isLibrary, OWN_URL, type Script, Scripts } from "./scripts.ts";
import type { Origin } from "./source-map.ts";
import { TestWatch } from "./testing/watch.ts";
import { type Evaluation, Values } from "./values.ts";

const ASYNC_DEPTH = 16;
const CONDITION_MS = 2000;

export interface IsolateParts {
  channel: Channel;
  listener: TargetListener;
  info: Omit<TargetInfo, "engine" | "kernel">;
  origin: Origin;
  /** With this it stops where a test fails. All the isolates of a test run share it. */
  tests?: { hasBegun: boolean };
  /** Ends or frees whatever holds the isolate, and says what became of it. By default it is left to run on. */
  release?(disposition: Disposition): Promise<string | undefined>;
}

/** One V8 isolate: a Node process, a worker or a page. */
export class IsolateTarget implements Target {
  readonly info: TargetInfo;
  readonly readableWhile = ["running"] as const;
  readonly capabilities: Partial<Capabilities>;
  readonly channel: Channel;
  readonly #scripts: Scripts;
  readonly #values: Values;
  readonly control: V8ExecutionControl;
  readonly profiling: Profiler;
  readonly #breakpoints: V8Breakpoints;
  readonly #tests: TestWatch | undefined;

  constructor(private readonly parts: IsolateParts) {
    const { channel, listener } = parts;
    this.info = { engine: "v8", kernel: false, ...parts.info };
    const scripts = new Scripts(channel, parts.origin);
    const values = new Values(channel, scripts);
    const breakpoints = new V8Breakpoints(channel, scripts, listener);
    this.channel = channel;
    this.#scripts = scripts;
    this.#values = values;
    this.#breakpoints = breakpoints;
    this.#tests = parts.tests ? new TestWatch(channel, scripts, breakpoints, parts.tests) : undefined;
    this.control = new V8ExecutionControl({ tests: this.#tests, channel, listener, scripts, breakpoints, values });
    this.profiling = new Profiler(channel, scripts, values);
    this.capabilities = {
      execution: this.control,
      breakpoints,
      sources: { read: (file) => scripts.textOf(file) },
      profiling: this.profiling,
      edits: liveEdits(channel, scripts, this.control, breakpoints),
      commands: protocolCommands(channel),
      writeVariable: (name, value, place) => this.#assign(name, value, place),
    };
  }

  get state() {
    return this.control.state;
  }

  /** Each script is held before it runs, so that breakpoints in code that runs at load can be set through its map. */
  async enable(noninvasive = false): Promise<void> {
    const { channel } = this;
    const enabled = [channel.send("Runtime.enable"), channel.send("Debugger.enable", {})];
    if (noninvasive)
      return void (await Promise.all([...enabled, channel.send("Debugger.setSkipAllPauses", { skip: true })]));
    await Promise.all([
      ...enabled,
      channel.send("Debugger.setAsyncCallStackDepth", { maxDepth: ASYNC_DEPTH }),
      channel.send("Debugger.setBlackboxPatterns", { patterns: [`^${OWN_URL}$`] }),
      channel
        .send("Debugger.setInstrumentationBreakpoint", { instrumentation: "beforeScriptExecution" })
        .catch(orElse(undefined)),
      this.#breakpoints.sendExceptions(),
    ]);
    await this.#tests?.settled();
  }

  unsupportedReason(what: CapabilityName | StepKind): string | undefined {
    const why = what === "restart_frame" && this.control.whyNoRestart;
    return why ? `V8 cannot start this frame again: ${why}. ${BEFORE_THE_THROW}` : undefined;
  }

  readonly threads = async () => [{ id: THREAD }];

  async stack(thread: number, limit: number) {
    checkThread(thread);
    const frames = (await this.control.frames?.list(limit + 1)) ?? [];
    return { frames: frames.slice(0, limit), truncated: frames.length > limit };
  }

  async locals(place: FrameRef) {
    const callFrame = await this.#callAt(place);
    return callFrame ? this.#values.locals(callFrame) : [];
  }

  readonly children = (handle: number, offset: number, count: number) => this.#values.children(handle, offset, count);
  readonly expressionEffects = expressionEffects;
  readonly whyNotARead = whyNotARead;
  readonly mayProveToExecute = mayProveToExecute;

  async evaluate(expression: string, place: FrameRef, call: CallContext, mayExecute = false) {
    const { expression: code, pure } = codeOf(expression, mayExecute);
    const callFrame = await this.#callAt(place);
    const whole = withNames(code, await this.#values.importsIn(expression, callFrame));
    const request = { expression: whole, callFrame, pure, timeoutMs: Math.max(1, timeLeft(call)) };
    return this.#values.describe(expression, await this.#values.evaluate(request));
  }

  async evaluateCondition(condition: string, place: FrameRef, mayExecute = false) {
    const { expression: code, pure } = codeOf(condition, mayExecute);
    const callFrame = await this.#callAt(place);
    const expression = withNames(`!!(${code}\n)`, await this.#values.importsIn(condition, callFrame));
    return (await this.#values.evaluate({ expression, callFrame, pure, timeoutMs: CONDITION_MS })).value === true;
  }

  async modules(): Promise<Module[]> {
    const describe = async (script: Script): Promise<Module> => {
      const map = isLibrary(script.file) ? undefined : await script.map();
      const lacking = (await script.lacksMap()) ? "it was compiled with no source map" : undefined;
      const problem = isLibrary(script.file) ? undefined : ((await script.mapProblem()) ?? lacking);
      const notes = map ? [`source map of ${map.files.join(", ")}`] : problem ? [problem] : [];
      return { name: basename(script.file), path: script.file, symbols: problem ? "none" : "loaded", notes };
    };
    return Promise.all(this.#scripts.all.map(describe));
  }

  async close(disposition: Disposition): Promise<string> {
    this.#breakpoints.inProgram.remove();
    const outcome = await this.parts.release?.(disposition);
    // V8 drops a debugger's breakpoints, and resumes, when its connection closes.
    this.channel.close();
    return outcome ?? "It was detached and runs on.";
  }

  async #callAt(place: FrameRef): Promise<P.Debugger.CallFrame | undefined> {
    return this.control.frames?.call({ ...place, thread: place.thread || THREAD });
  }

  async #assign(name: string, value: string, place: FrameRef) {
    // Each must parse alone: the guard has not seen what they make together.
    for (const text of [name, value]) readOf(text);
    const request = { callFrame: await this.#callAt(place), timeoutMs: CONDITION_MS, pure: false };
    await this.#values.evaluate({ ...request, expression: `${name}\n= (${value}\n)` });
    return this.#values.describe(name, await this.#values.evaluate({ ...request, expression: name }));
  }
}

function codeOf(text: string, mayExecute: boolean): Pick<Evaluation, "expression" | "pure"> {
  const read = readOf(text);
  return read && !(mayExecute && read.calls)
    ? { expression: read.code, pure: true }
    : { expression: text, pure: false };
}

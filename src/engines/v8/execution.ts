import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { CallContext } from "../../base/async.ts";
import { EngineRefusal, orElse, unsupported } from "../../base/errors.ts";
import { Logger } from "../../base/log.ts";
import type { Execution, Steps } from "../../target/capabilities.ts";
import type { SourcePosition, Stop } from "../../target/model.ts";
import type { TargetListener } from "../../target/target.ts";
import { ExecutionControl, type HaltOutcome, stepsOf } from "../common/execution-control.ts";
import type { V8Breakpoints } from "./breakpoints.ts";
import type { Channel } from "./channel.ts";
import { crashAt, crashOf } from "./exceptions.ts";
import { Frames, THREAD } from "./frames.ts";
import { PRELOAD_NAME } from "./node/names.ts";
import type { P } from "./protocol.ts";
import { ReturnWatch } from "./return-watch.ts";
import { isInternal, isLibrary, type Script, type Scripts } from "./scripts.ts";
import { isSkipped } from "./skipped.ts";
import { isExportGetter } from "./syntax.ts";
import type { TestWatch } from "./testing/watch.ts";
import type { Values } from "./values.ts";

const STEPS = { over: "Debugger.stepOver", into: "Debugger.stepInto", out: "Debugger.stepOut" } as const;
/** An idle program cannot pause, so after this long it is made to evaluate `debugger`. */
const IDLE_MS = 100;
const NEXT_HIT_MS = 200;
const MAX_HIDDEN_STEPS = 1000;
const log = new Logger("v8");
/** Each costs a pause, so a program that throws many is no longer watched for its ES modules' uncaught ones. */
const MAX_CAUGHT_EXCEPTIONS = 200;

export const BEFORE_THE_THROW =
  "The program is unchanged. Set a breakpoint before this point and run it again; at a breakpoint or a step this works.";

type StepRequest = keyof typeof STEPS;

/** A step under way. V8 steps by expression and forgets a step at any pause; ours go by line and are continued. */
interface Step {
  kind: StepRequest;
  depth: number;
  from: SourcePosition | undefined;
  column: number;
  requests: number;
  /** It began in the user's own code, and so does not end in a package. */
  skips: boolean;
  /** It has just been in code that is not shown. */
  wasHidden?: boolean;
  /** The scripts that it has met and passes over. Blackboxing them would also hide what they throw. */
  skipList: P.Debugger.LocationRange[];
  returns: ReturnWatch | undefined;
}

export interface ControlParts {
  channel: Channel;
  scripts: Scripts;
  breakpoints: V8Breakpoints;
  values: Values;
  listener: TargetListener;
  tests?: TestWatch;
}

/** Decides which of V8's pauses are stops. */
export class V8ExecutionControl extends ExecutionControl implements Execution {
  /** Present from a pause until the program is resumed. */
  frames: Frames | undefined;
  /** Set while the program waits to be started. */
  start: (() => Promise<unknown>) | undefined;
  /** The first script of the user's own stops at its first statement. */
  stopsAtEntry = false;
  /** The launched script is itself a package's, so there may be no script of the user's own. */
  entryIsLibrary = false;

  #entryBreakpoint: string | undefined;
  #latest: Script | undefined;
  #step: Step | undefined;
  #lastLocation: P.Debugger.Location | undefined;
  #lastWasHit = false;
  #restarting = false;
  #caughtExceptions = 0;
  /** What the last uncaught exception that stopped the program was, with its stack. It may be thrown on. */
  #reported: string | undefined;
  #fatal: P.Runtime.ExceptionDetails | undefined;

  constructor(private readonly parts: ControlParts) {
    super(parts.listener, { kind: "running" });
    const { channel, scripts } = parts;
    channel.on("Debugger.scriptParsed", ({ scriptId, url }) => {
      if (url && !isInternal(url)) this.#latest = scripts.get(scriptId);
    });
    channel.on("Debugger.paused", (paused) => {
      const frames = new Frames(paused, scripts);
      const top = paused.callFrames[0];
      const mayRepeat = channel.interrupted && isDeepStrictEqual(top?.location, this.#lastLocation);
      [this.frames, this.#lastLocation] = [frames, top?.location];
      this.#lastWasHit = !!paused.hitBreakpoints?.length;
      void this.handleHalt(THREAD, async () => {
        if (mayRepeat && top && (await this.#repeatsHit(paused, top))) paused.hitBreakpoints = [];
        return this.#filter(frames);
      });
    });
    channel.on("Runtime.exceptionThrown", ({ exceptionDetails }) => {
      this.#fatal = exceptionDetails;
    });
    // Another debugger may resume it.
    channel.on("Debugger.resumed", () => {
      this.#forget();
      if (this.state.kind === "stopped") this.reportRunning();
    });
  }

  /** Held at its entry, it has no frame to step in. */
  get steps(): Steps {
    if (!this.frames) return {};
    const forwards = stepsOf(["over", "into", "out"], (kind) => this.#beginStep(kind));
    return this.whyNoRestart ? forwards : { ...forwards, restart_frame: () => this.#restartFrame() };
  }

  /** For a program that waits for its debugger: it is held at its entry until it is first resumed. */
  holdAtEntry(start: () => Promise<unknown> = () => this.parts.channel.send("Runtime.runIfWaitingForDebugger")): void {
    this.start = start;
    this.reportStop({ reason: "entry", thread: THREAD });
  }

  /** Node has finished. If an exception that made no stop ended it, this is the last moment to show that. */
  finish(): void {
    const { channel, scripts } = this.parts;
    const { exception, stackTrace } = this.#fatal ?? {};
    this.#fatal = undefined;
    if (!exception || identityOf(exception) === this.#reported) {
      channel.close();
      return;
    }
    this.frames = new Frames({ reason: "exception", callFrames: [] }, scripts, stackTrace);
    this.start = async () => channel.close();
    this.reportStop({ reason: "exception", crash: crashOf(exception, false, false), thread: THREAD });
  }

  resume(): Promise<void> {
    const { start } = this;
    this.start = undefined;
    return this.#resume(start ?? (() => this.parts.channel.send("Debugger.resume", {})));
  }

  /** For a target that has no session yet to wait on it. */
  async runToStop(call: CallContext): Promise<void> {
    await this.resume();
    await this.until(({ kind }) => kind !== "running", call);
  }

  async #beginStep(kind: StepRequest): Promise<void> {
    const { channel, scripts } = this.parts;
    const { callFrames = [] } = this.frames?.paused ?? {};
    const location = callFrames[0]?.location;
    if (!location) return this.resume();
    const script = scripts.get(location.scriptId);
    const from = await script?.position(location);
    const skips = !script || !isSkipped(script, from?.file, scripts.origin);
    const returns = kind === "out" ? await this.#watchReturns() : undefined;
    this.#step = {
      kind,
      depth: callFrames.length,
      from,
      column: location.columnNumber ?? 0,
      requests: 0,
      skips,
      skipList: [],
      returns,
    };
    await this.#resume(() => channel.sendRaw(STEPS[kind], {}));
  }

  async #watchReturns(): Promise<ReturnWatch | undefined> {
    const { frames } = this;
    const name = (await frames?.list(1))?.[0]?.function;
    return frames && name
      ? ReturnWatch.begin(this.parts.channel, name, frames.paused).catch(orElse(undefined))
      : undefined;
  }

  async #restartFrame(): Promise<void> {
    const { callFrameId = "", canBeRestarted } = (await this.frames?.call({ thread: THREAD, frame: 0 })) ?? {};
    const why = "it is a module, a generator or an async function, or native code lies above it";
    if (canBeRestarted === false) throw unsupported(`V8 cannot start this frame again: ${why}.`, BEFORE_THE_THROW);
    await this.restartBy(() => this.parts.channel.send("Debugger.restartFrame", { callFrameId, mode: "StepInto" }));
  }

  /** V8 takes the request at these pauses too, and then aborts the process. */
  get whyNoRestart(): string | undefined {
    const reason = this.frames?.paused.reason;
    const stop = this.state.kind === "stopped" ? this.state.stop : undefined;
    if (stop?.crash || reason === "exception" || reason === "promiseRejection") return "an exception is being thrown";
    return reason === "instrumentation" ? "a script is being loaded" : undefined;
  }

  /** For a call that makes V8 start the paused function again. */
  restartBy(send: () => Promise<unknown>): Promise<void> {
    this.#restarting = true;
    return this.#resume(send);
  }

  override reportStop(stop: Stop): void {
    const breakpointId = stop.reason === "entry" ? this.#entryBreakpoint : undefined;
    if (breakpointId) this.parts.channel.post("Debugger.removeBreakpoint", { breakpointId });
    this.#step?.returns?.end();
    [this.#step, this.#restarting] = [undefined, false];
    super.reportStop(stop);
  }

  protected override async pauseAt(thread: number): Promise<Stop> {
    const top = this.frames?.paused.callFrames[0];
    return { reason: "pause", thread, test: top && (await this.parts.tests?.runningTests(top)) };
  }

  protected override async breakIn(): Promise<void> {
    this.#pause(this.haltCount).catch(log.ignored("Pausing"));
  }

  async #pause(halts: number): Promise<void> {
    const { channel, breakpoints } = this.parts;
    // V8 drops a pause that comes while it evaluates a condition. Without its filter, that hit halts.
    await breakpoints.inProgram.clear();
    // A pause that meets a hit cannot be told from one that repeats the last, so a frequent hit is left to halt by itself.
    if (this.#lastWasHit) await delay(NEXT_HIT_MS);
    if (halts !== this.haltCount) return;
    await channel.send("Debugger.pause");
    await delay(IDLE_MS);
    // In a program that is not idle, this would hang Node's inspector.
    if (halts === this.haltCount && this.pauseRequested) channel.post("Runtime.evaluate", { expression: "debugger" });
  }

  #resume(send: () => Promise<unknown>): Promise<void> {
    const { frames } = this;
    this.#forget();
    // Any other failure is the end of the connection, which is reported as an exit.
    const refusalOnly = (error: unknown) =>
      error instanceof EngineRefusal ? Promise.reject(error) : log.ignored("Resuming")(error);
    return this.resumeBy(
      () => send().catch(refusalOnly),
      () => {
        this.frames = frames;
      },
    );
  }

  /**
   * V8 reports a hit again when a pause interrupts the statement that it has just resumed at. A pause that
   * waited for a function's first statement looks the same, and is a new hit.
   */
  async #repeatsHit({ hitBreakpoints }: P.Debugger.PausedEvent, top: P.Debugger.CallFrame): Promise<boolean> {
    if (!hitBreakpoints?.length || !top.functionLocation) return false;
    const range = { start: top.functionLocation, end: top.location, restrictToFunction: true };
    return (await this.parts.channel.send("Debugger.getPossibleBreakpoints", range)).locations.length > 0;
  }

  async #filter(frames: Frames): Promise<HaltOutcome> {
    const { channel, tests } = this.parts;
    const failure = await tests?.failureAt(frames.paused);
    if (failure) this.frames = failure.frames ?? frames;
    const stop = failure?.stop ?? (await this.#stopFor(frames.paused));
    // One that was asked for shows its own frame, in a package too.
    if (stop)
      return { frame: stop.reason === "breakpoint" && stop.breakpoints ? 0 : undefined, ...stop, thread: THREAD };
    const step = this.pauseRequested ? undefined : this.#step;
    await step?.returns?.paused(frames.paused);
    const request = step && (await this.#continuationOf(step, frames.paused));
    if (step && !request) {
      const { name = "", value } = step.returns ?? {};
      const returned = value && value.type !== "undefined" ? this.parts.values.describe(name, value) : undefined;
      return { reason: "step", thread: THREAD, frame: step.skips ? undefined : 0, returned };
    }
    const resume = () => {
      this.#forget();
      return channel.sendRaw(request ? STEPS[request] : "Debugger.resume", request ? { skipList: step.skipList } : {});
    };
    return { thread: THREAD, resume };
  }

  /** Undefined where nothing but a step or a pause could end here. */
  async #stopFor({
    reason,
    data,
    hitBreakpoints = [],
    callFrames,
  }: P.Debugger.PausedEvent): Promise<Omit<Stop, "thread"> | undefined> {
    const { scripts, breakpoints: sites, listener, tests } = this.parts;
    const location = callFrames[0]?.location;
    const script = location && scripts.get(location.scriptId);
    const reached = async (ids: number[]) => {
      const breakpoints = ids.length > 0 ? await listener.reached(ids, THREAD) : [];
      return breakpoints.length > 0 ? { reason: "breakpoint" as const, breakpoints } : undefined;
    };
    if (reason === "instrumentation" || (reason !== "step" && script?.url.endsWith(PRELOAD_NAME))) {
      const loading = reason === "instrumentation" ? scripts.get(data?.scriptId) : this.#latest;
      await tests?.settled();
      if (!loading || isInternal(loading.url)) return undefined;
      await sites.settled();
      if (loading.isModule && loading.url.startsWith("file:")) await this.#watchExceptions();
      if (this.stopsAtEntry && (this.entryIsLibrary || !isLibrary(loading.file))) await this.#breakAtStart(loading);
      return reached(await sites.forLoad(loading));
    }
    if (reason === "exception" || reason === "promiseRejection") {
      // A runner catches everything, so besides a failure only the user's own breakpoint stops a test.
      if (tests && sites.forException([data.className ?? data.type], !!data.uncaught).length === 0) return undefined;
      const crash = await crashAt({ reason, data, callFrames }, scripts);
      if (crash.caught && ++this.#caughtExceptions === MAX_CAUGHT_EXCEPTIONS) await this.#watchExceptions();
      if ((!script || isInternal(script.url)) && (crash.caught || identityOf(data) === this.#reported))
        return undefined;
      if (!crash.caught) this.#reported = identityOf(data);
      const breakpoints = (await reached(sites.forException([crash.code], !crash.caught)))?.breakpoints;
      return breakpoints || !crash.caught ? { reason: "exception", crash, breakpoints } : undefined;
    }
    if (this.#entryBreakpoint && hitBreakpoints.includes(this.#entryBreakpoint)) return { reason: "entry" };
    if (hitBreakpoints.length > 0) return reached(await sites.hitBy(hitBreakpoints, callFrames[0]));
    if (this.#restarting) return { reason: "step" };
    if (this.pauseRequested || !script || String(reason) === "Break on start") return undefined;
    return (await isDebuggerStatement(script, location)) ? { reason: "breakpoint" } : undefined;
  }

  /** To V8, what an ES module throws is caught by Node's loader, so it must be asked for every exception. */
  async #watchExceptions(): Promise<void> {
    const { breakpoints: sites, tests } = this.parts;
    if (!tests) await sites.seeAllExceptions(this.#caughtExceptions < MAX_CAUGHT_EXCEPTIONS);
  }

  async #breakAtStart(script: Script): Promise<void> {
    const { channel } = this.parts;
    const start = await script.firstStatement();
    const { locations } = await channel.send("Debugger.getPossibleBreakpoints", { start, restrictToFunction: true });
    for (const { scriptId, lineNumber, columnNumber } of locations) {
      if (!(await script.position({ lineNumber, columnNumber }))) continue;
      const set = await channel
        .send("Debugger.setBreakpoint", { location: { scriptId, lineNumber, columnNumber } })
        .catch(orElse(undefined));
      this.#entryBreakpoint = set?.breakpointId;
      this.stopsAtEntry = false;
      return;
    }
  }

  /** The request that continues a step, unless the step is complete. */
  async #continuationOf(step: Step, { reason, callFrames }: P.Debugger.PausedEvent): Promise<StepRequest | undefined> {
    const { kind, depth, from } = step;
    const location = callFrames[0]?.location;
    const script = location && this.parts.scripts.get(location.scriptId);
    if (step.requests++ > MAX_HIDDEN_STEPS) return undefined;
    if (!location || !script || isInternal(script.url)) return "out";
    if (kind === "out" ? callFrames.length >= depth : kind === "over" && callFrames.length > depth) return "out";
    // A throw that is no stop is still on its way to its handler.
    if (reason === "exception" || reason === "promiseRejection") return "over";
    const at = await script.position(location);
    const { wasHidden } = step;
    step.wasHidden = true;
    if (step.skips && isSkipped(script, at?.file, this.parts.scripts.origin)) return this.#throughSkipped(step, script);
    if (callFrames.length > depth && (await script.map()) && isExportGetter(await script.nodesAround(location)))
      return "out";
    if (!at) return callFrames.length > depth ? "out" : "over";
    step.wasHidden = false;
    const isOnLine = callFrames.length === depth && at.file === from?.file && at.line === from.line;
    // A loop within one line goes back, which counts as a step.
    const goesOn = isOnLine && (wasHidden || (location.columnNumber ?? 0) > step.column);
    step.column = location.columnNumber ?? 0;
    return goesOn ? kind : undefined;
  }

  /** It may call the user's code back, so V8 steps on through it. A bundle's other sources may be the user's. */
  #throughSkipped({ skipList }: Step, script: Script): StepRequest {
    if (!isSkipped(script, undefined, this.parts.scripts.origin)) return "out";
    if (!skipList.some(({ scriptId }) => scriptId === script.id))
      skipList.push({ scriptId: script.id, start: script.start, end: script.end });
    return "into";
  }

  #forget(): void {
    this.frames = undefined;
    this.parts.values.forget();
  }
}

async function isDebuggerStatement(script: Script, start: P.Debugger.Location): Promise<boolean> {
  const end = { ...start, columnNumber: (start.columnNumber ?? 0) + "debugger".length };
  return (await script.textBetween(start, end)) === "debugger";
}

function identityOf({ description, value }: P.Runtime.RemoteObject): string {
  return description ?? String(value);
}

import { setImmediate as nextTurn } from "node:timers/promises";
import { backgroundContext } from "../../../base/async.ts";
import { EngineRefusal, invalid, orElse } from "../../../base/errors.ts";
import { Logger } from "../../../base/log.ts";
import { fileName } from "../../../base/strings.ts";
import type { Execution, Steps } from "../../../target/capabilities.ts";
import {
  type Crash,
  type FrameRef,
  type Location,
  STEP_KINDS,
  type StepKind,
  type Stop,
  type TargetState,
  type Variable,
} from "../../../target/model.ts";
import type { TargetListener } from "../../../target/target.ts";
import { type Continuation, ExecutionControl, type HaltOutcome, stepsOf } from "../../common/execution-control.ts";
import type { P, Stopped } from "../protocol/messages.ts";
import type { DapBreakpoints } from "./breakpoints.ts";
import type { Connection } from "./connection.ts";
import type { Frames } from "./frames.ts";
import type { Values } from "./values.ts";

const STEP_REQUESTS = {
  over: "next",
  into: "stepIn",
  out: "stepOut",
  instruction: "stepIn",
  back: "stepBack",
} as const;
/** An adapter may send `exited`, with the exit code, this long after `terminated`. */
const EXIT_CODE_MS = 200;
const NEXT_HIT_MS = 50;
const JUMP_MS = 15_000;
const log = new Logger("dap");

/** A step under way. The adapter forgets it at any breakpoint, even one that turns out not to stop. */
interface Step {
  kind: StepKind;
  thread: number;
  /** Of the function in which it began. */
  name?: string;
  from?: { depth: number; line: number | undefined };
  interrupted?: boolean;
}

export interface StopHooks {
  /** Corrects a stop before it is filtered. One whose reason is `ignore` is resumed at once. */
  normalizeStop?(stopped: Stopped): Promise<Stopped>;
  /** In a test run, the failure that this stop is, or `ignore` for one that only served to look for failures. */
  testFailure?(stopped: Stopped, thread: number): Promise<Stop | "ignore" | undefined>;
  /** At a pause in a test run, the test that is under way, and its thread. */
  runningTest?(thread: number): Promise<Pick<Stop, "test" | "thread"> | undefined>;
  /** Its libraries are source like the program's own, so a breakpoint or a step in one shows that frame. */
  showsLibraryFrames?: boolean;
  /** `info` asks the adapter about the exception. */
  crash?(stopped: Stopped, info: () => Promise<ExceptionInfo>): Promise<Crash>;
  /** Before a step out. True if it may now meet breakpoints of the adapter's own, which `endStepOut` removes. */
  beginStepOut?(thread: number): Promise<boolean>;
  endStepOut?(): Promise<void>;
  /** After a step out of the function of this name. Undefined if it returned nothing. */
  returned?(stopped: Stopped, place: FrameRef, name: string): Promise<Variable | undefined>;
  /** For an adapter that says `terminated` without `exited`. */
  exitCode?(): Promise<number | undefined>;
}

export type ExceptionInfo = P.ExceptionInfoResponse["body"] | undefined;

interface ControlParts {
  connection: Connection;
  frames: Frames;
  values: Values;
  breakpoints: DapBreakpoints;
  hooks: StopHooks;
  listener: TargetListener;
}

export class DapExecutionControl extends ExecutionControl implements Execution {
  /** Set while the program waits for the end of its configuration. Starts it. */
  start: (() => Promise<void>) | undefined;
  #thread = 0;
  #step: Step | undefined;
  #breakInSent = false;
  #resumedAt = 0;
  /** Known a moment before it is reported, in which the adapter may close its connection. */
  #exit: (TargetState & { kind: "exited" }) | undefined;

  constructor(private readonly parts: ControlParts) {
    super(parts.listener, { kind: "running" });
    const { connection, hooks } = parts;
    connection.on("stopped", (stopped) => this.onStopped(stopped));
    connection.on("exited", async ({ exitCode }) => {
      this.#exit = { kind: "exited", code: exitCode };
      // The program's last output is already in a pipe of its own, which is read by the end of the next turn.
      await nextTurn();
      await nextTurn();
      this.end(this.#exit);
    });
    connection.on("terminated", async () => {
      const exit = this.#exit ?? { kind: "exited", code: undefined };
      this.#exit = exit;
      exit.code ??= await hooks.exitCode?.();
      setTimeout(() => this.end(exit), exit.code === undefined ? EXIT_CODE_MS : 1);
    });
  }

  get steps(): Steps {
    const { supportsStepBack, supportsRestartFrame, supportsSteppingGranularity } = this.parts.connection.capabilities;
    const has = {
      over: true,
      into: true,
      out: true,
      instruction: supportsSteppingGranularity,
      back: supportsStepBack,
      restart_frame: supportsRestartFrame,
    };
    return stepsOf(
      STEP_KINDS.filter((kind) => has[kind]),
      (kind, thread) => this.#beginStep(kind, thread),
    );
  }

  get reverse() {
    if (!this.parts.connection.capabilities.supportsStepBack) return undefined;
    return () => this.#resume(() => this.#send("reverseContinue", this.#thread));
  }

  resume(): Promise<void> {
    const { start } = this;
    this.start = undefined;
    return this.#resume(start ?? (() => this.#send("continue", this.#thread)));
  }

  /** By the protocol's `goto`. The adapter says that it has arrived with a stop. */
  async jump({ file, line }: Location & { kind: "line" }, thread: number): Promise<void> {
    const { connection, frames } = this.parts;
    const [top] = await frames.raw(thread, 1);
    const elsewhere = () =>
      invalid(
        "That line is not one at which frame 0 can go on.",
        "Give a statement of its function, outside loops and handlers that it has not entered.",
      );
    if (!top?.source?.path || fileName(file).toLowerCase() !== fileName(top.source.path).toLowerCase())
      throw elsewhere();
    const [target] = (await connection.request("gotoTargets", { source: top.source, line })).targets;
    if (!target) throw elsewhere();
    await this.#resume(() => connection.request("goto", { threadId: thread, targetId: target.id })).catch(
      (error: unknown) => Promise.reject(error instanceof EngineRefusal ? elsewhere() : error),
    );
    await this.until(({ kind }) => kind !== "running", backgroundContext(JUMP_MS));
    if (this.state.kind === "stopped" && (await frames.raw(thread, 1))[0]?.line !== target.line) throw elsewhere();
  }

  /** For a program that waits for `start`. */
  holdAtEntry(start: () => Promise<void>): void {
    this.start = start;
    this.reportStop({ reason: "entry", thread: 0 });
  }

  onStopped(stopped: Stopped): void {
    // With all threads stopped, an adapter may report each.
    if (!this.executing) return;
    const thread = stopped.threadId ?? this.#thread;
    void this.handleHalt(thread, () => this.#filter(stopped, thread));
  }

  /** One of the debugger's own commands has resumed the target. */
  resumedByCommand(): void {
    if (this.state.kind !== "stopped") return;
    this.start = undefined;
    this.#forget();
    this.reportRunning();
  }

  override reportStop(stop: Stop): void {
    this.#step = undefined;
    this.#thread = stop.thread;
    const wasSought = stop.reason === "step" || (stop.reason === "breakpoint" && stop.breakpoints);
    super.reportStop(wasSought && this.parts.hooks.showsLibraryFrames ? { ...stop, frame: 0 } : stop);
  }

  override end(state: TargetState & { kind: "exited" | "failed" }): void {
    super.end(this.#exit ?? state);
  }

  protected override passOver({ thread }: Stop): Continuation {
    return { thread, resume: () => this.#send("continue", thread) };
  }

  protected override async pauseAt(thread: number): Promise<Stop> {
    return { reason: "pause", thread, ...(await this.parts.hooks.runningTest?.(thread).catch(orElse(undefined))) };
  }

  /** Returns at once, as an adapter may answer a pause only when the target has stopped. */
  protected override async breakIn(): Promise<void> {
    const halts = this.haltCount;
    // An adapter can lose a hit that meets a pause, and the next hit will do as well.
    const wait = this.parts.breakpoints.isEmpty ? 0 : this.#resumedAt + NEXT_HIT_MS - performance.now();
    if (wait <= 0) this.#sendPause();
    else setTimeout(() => this.executing && halts === this.haltCount && this.#sendPause(), wait);
  }

  #sendPause(): void {
    if (this.#breakInSent) return;
    this.#breakInSent = true;
    const { connection, frames } = this.parts;
    const pause = async () => {
      const threadId = this.#thread || ((await frames.threads().catch(() => []))[0]?.id ?? 1);
      await connection.request("pause", { threadId });
    };
    pause().catch((error: unknown) => {
      this.#breakInSent = false;
      log.write(this.executing ? "warn" : "debug", "A pause was refused", error);
    });
  }

  async #beginStep(kind: StepKind, thread: number): Promise<void> {
    const { connection, frames, breakpoints, hooks } = this.parts;
    const [top] = await frames.raw(thread, 1);
    const isWatched = kind === "out" && (await hooks.beginStepOut?.(thread));
    const from = breakpoints.isEmpty && !isWatched ? undefined : { depth: await frames.depth(thread), line: top?.line };
    const name = kind === "out" ? (await frames.stack(thread, 1)).frames[0]?.function : undefined;
    this.#step = { kind, thread, name, from };
    await this.#resume(() =>
      kind === "restart_frame"
        ? connection.request("restartFrame", { frameId: top?.id ?? 0 })
        : this.#send(STEP_REQUESTS[kind], thread, kind === "instruction" ? "instruction" : undefined),
    );
  }

  #resume(send: () => Promise<unknown>): Promise<void> {
    this.#forget();
    return this.resumeBy(send);
  }

  #send(
    command: (typeof STEP_REQUESTS)[keyof typeof STEP_REQUESTS] | "continue" | "reverseContinue",
    threadId: number,
    granularity?: P.SteppingGranularity,
  ) {
    this.#forget();
    this.#resumedAt = performance.now();
    return this.parts.connection.request(command, { threadId, granularity });
  }

  async #filter(reported: Stopped, reportedThread: number): Promise<HaltOutcome> {
    const ownBreakIn = this.#breakInSent;
    this.#breakInSent = false;
    this.#forget();
    const stopped = (await this.parts.hooks.normalizeStop?.(reported)) ?? reported;
    const thread = stopped.threadId ?? reportedThread;
    const stop = await this.#stopFor(stopped, thread, ownBreakIn);
    // Not at each hit of a false condition: a module's load is a stop of its own.
    if (stop || this.pauseRequested || stopped.reason === "ignore") await this.parts.breakpoints.retry();
    const step = this.#step;
    if (step?.kind === "out" && (stop || this.pauseRequested)) await this.parts.hooks.endStepOut?.();
    if (stop?.reason === "step" && step) return this.#stepEnd(step, stopped, thread);
    if (stop || !step || this.pauseRequested) return stop ?? { thread, resume: () => this.#send("continue", thread) };
    step.interrupted = true;
    const request = await this.#continuationOf(step);
    return request
      ? { thread, resume: () => this.#send(request, step.thread) }
      : this.#stepEnd(step, stopped, step.thread);
  }

  async #stepEnd({ name }: Step, stopped: Stopped, thread: number): Promise<Stop> {
    if (name === undefined) return { reason: "step", thread };
    await this.parts.hooks.endStepOut?.();
    const value = await this.parts.hooks.returned?.(stopped, { thread, frame: 0 }, name).catch(orElse(undefined));
    return { reason: "step", thread, returned: value && { ...value, name } };
  }

  /** Undefined where the target should run on. */
  async #stopFor(stopped: Stopped, thread: number, ownBreakIn: boolean): Promise<Stop | undefined> {
    const { reason } = stopped;
    if (reason === "ignore" || (reason === "pause" && ownBreakIn)) return undefined;
    const failure = await this.parts.hooks.testFailure?.(stopped, thread);
    if (failure) return failure === "ignore" ? undefined : failure;
    if (reason === "exception") return this.#exception(stopped, thread);
    if (reason.includes("breakpoint")) {
      const ids = await this.parts.breakpoints.hitBy(stopped, thread);
      // None of ours: the program's own, or one set by a command.
      if (ids.length === 0) return { reason: "breakpoint", thread };
      const breakpoints = await this.parts.listener.reached(
        await this.parts.breakpoints.inModules.meantHere(ids, thread),
        thread,
      );
      return breakpoints.length > 0 ? { reason: "breakpoint", thread, breakpoints } : undefined;
    }
    if (reason === "entry") return { reason, thread };
    if (reason === "pause") return { reason, thread };
    return this.#step?.interrupted ? undefined : { reason: "step", thread };
  }

  async #exception(stopped: Stopped, thread: number): Promise<Stop | undefined> {
    const { connection } = this.parts;
    const info = async () =>
      connection.capabilities.supportsExceptionInfoRequest
        ? connection.request("exceptionInfo", { threadId: thread }).catch(orElse(undefined))
        : undefined;
    const crash = (await this.parts.hooks.crash?.(stopped, info)) ?? plainCrash(stopped, await info());
    const ids = this.parts.breakpoints.forException([
      crash.code,
      crash.name ?? crash.code,
      crash.code.split(/\W/).at(-1) ?? "",
    ]);
    const breakpoints = ids.length > 0 ? await this.parts.listener.reached(ids, thread) : [];
    if (crash.caught && breakpoints.length === 0) return undefined;
    return { reason: "exception", thread, crash, breakpoints: breakpoints.length > 0 ? breakpoints : undefined };
  }

  /** The request that resumes an interrupted step, unless it is complete. */
  async #continuationOf({ kind, thread, from }: Step): Promise<"stepOut" | "next" | undefined> {
    if (!from || (kind !== "over" && kind !== "out")) return undefined;
    const { frames } = this.parts;
    const depth = await frames.depth(thread);
    if (depth > from.depth || (kind === "out" && depth === from.depth)) return "stepOut";
    return depth === from.depth && (await frames.raw(thread, 1))[0]?.line === from.line ? "next" : undefined;
  }

  #forget(): void {
    this.parts.frames.forget();
    this.parts.values.forget();
  }
}

export function plainCrash(stopped: Stopped, info: ExceptionInfo): Crash {
  const summary = info?.description ?? stopped.text ?? stopped.description ?? "An exception";
  return { summary, code: info?.exceptionId ?? "exception", details: [], caught: info?.breakMode === "always" };
}

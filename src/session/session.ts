import {
  type CallContext,
  type Condition,
  untilLimit,
  withAtLeast,
  withDeadline,
  withDeadlineAt,
} from "../base/async.ts";
import { RingsideError, unsupported } from "../base/errors.ts";
import { SourceFiles } from "../symbols/source.ts";
import type { Capabilities, CapabilityName } from "../target/capabilities.ts";
import { combined, type Effect, isRead, UNPROVEN_EXPRESSION } from "../target/effects.ts";
import type { Disposition, FrameRef, Module, Stack, Stop, TargetState, Thread, Variable } from "../target/model.ts";
import { firstOwnFrame } from "../target/stacks.ts";
import { PendingTarget, type Target } from "../target/target.ts";
import { BreakpointTable } from "./breakpoints.ts";
import type { Engines } from "./engines.ts";
import { Refs, type ShownVariable } from "./refs.ts";
import { RunControl } from "./run-control.ts";
import { AnalysisState, type SessionTree } from "./session-tree.ts";
/** How deep a stack is searched for the user's own code. */
export const SEARCH_DEPTH = 64;

const CAPABILITY_WORDS: Record<CapabilityName, string> = {
  profiling: "be profiled",
  edits: "have its code edited as it runs",
  hooks: "have hypervisor hooks",
  memory: "read memory",
  registers: "read registers",
  disassembly: "disassemble",
  commands: "run an engine's commands",
  execution: "run, step or pause",
  breakpoints: "have breakpoints",
  writeVariable: "have variables written",
  writeRegister: "have registers written",
  writeMemory: "have memory written",
  stdin: "take input",
  dumps: "be saved as a dump",
  sources: "give its own source",
  drivers: "list drivers",
  kernel: "show a kernel's processes, tables and objects",
  handles: "list handles",
  calls: "trace calls of Windows' functions",
  allocations: "have its heap tracked",
  threadTimes: "tell its threads' processor time",
  heap: "show a managed heap",
  tasks: "list async tasks",
  runtimeLock: "tell which of a runtime's locks a thread waits for",
  jump: "go on from another statement",
  waitObjects: "tell what its threads wait for",
};

/** A noninvasive session has these capabilities at most, and its commands and expressions only read. */
const NONINVASIVE: readonly CapabilityName[] = [
  "memory",
  "registers",
  "disassembly",
  "commands",
  "dumps",
  "sources",
  "profiling",
  "drivers",
  "kernel",
  "handles",
  "threadTimes",
  "waitObjects",
  "heap",
  "tasks",
  "runtimeLock",
];
const ONLY_READS = "A noninvasive session only reads. Attach again without noninvasive.";

const NO_FRAMES: Stack = { frames: [], truncated: false };
const LEAST_EVALUATION_MS = 1000;
const ENGINE_FIRST_MS = 50;

/** What the sessions of one tree share. */
export interface SessionSettings {
  changes: Condition;
  engines: Engines;
  /** What becomes of the target unless the caller says otherwise. */
  disposition: Disposition;
  noninvasive: boolean;
  /** Of source files that have no byte order mark. */
  encoding: string;
  sourceHosts?: readonly URL[];
}

/** What launching it again takes. */
export interface Launch {
  effects: readonly Effect[];
  action: string;
  /** Runs before the breakpoints are set. */
  prepare?(session: Session, call: CallContext): Promise<unknown>;
}

/** One target, with all that is kept about it between calls. Its reads answer by the limit of the call that asks. */
export class Session {
  readonly breakpoints: BreakpointTable;
  readonly run: RunControl;
  readonly refs = new Refs();
  readonly analyses = new AnalysisState();
  sourceFiles: SourceFiles;
  /** For a root that was launched. */
  launch: Launch | undefined;
  /** Set while the target is being opened and started. It never rejects. */
  opening: Promise<unknown> | undefined;
  unreported = false;
  closed = false;
  /** By thread, for the current stop. */
  #ownFrames = new Map<number, number>();

  constructor(
    readonly id: string,
    public target: Target,
    readonly tree: SessionTree<Session>,
    readonly settings: SessionSettings,
  ) {
    this.sourceFiles = new SourceFiles(settings.encoding, settings.sourceHosts);
    this.breakpoints = new BreakpointTable(this, tree.output, tree.breakpoints);
    this.run = new RunControl(this, settings.changes);
    tree.members.push(this);
  }

  /** The state that results show. */
  get state(): TargetState {
    if (this.opening) return { kind: "waiting" };
    const { state } = this.target;
    // A test run has failed if any of its programs has.
    return state.kind === "exited" ? { ...state, code: this.tree.series?.failedCode || state.code } : state;
  }

  /** It is never idle: it runs, awaits a crash, or is an attached process that somebody has stopped for a reason. */
  get held(): boolean {
    const { info, state } = this.target;
    return this.tree.running || !!this.tree.crashDumps || (info.origin === "attached" && state.kind === "stopped");
  }

  get ended(): boolean {
    return ["exited", "failed"].includes(this.state.kind) && this.tree.members.length === 1;
  }

  /** Its breakpoints can still be changed, for the next run. */
  get awaitsRestart(): boolean {
    return !!this.launch && this.ended && this.target.state.kind === "exited";
  }

  /** It waits for a target, and can do nothing until that is there. */
  get awaitsTarget(): boolean {
    return this.target.state.kind === "waiting" && !this.target.readableWhile?.includes("waiting");
  }

  /** The program may have been built again, so nothing that was read of it is kept. */
  startOver(pending: Target, opening: Promise<unknown>): void {
    [this.target, this.opening] = [pending, opening];
    this.sourceFiles = new SourceFiles(this.settings.encoding, this.settings.sourceHosts);
    this.breakpoints.startOver();
    this.stateChanged(pending.state);
  }

  stateChanged(state: TargetState): void {
    const { kind } = state;
    if (state.kind === "stopped") this.tree.crashDumps?.stopped(state.stop, this.id, this.has("dumps"));
    this.refs.expire();
    this.#ownFrames = new Map();
    this.unreported = kind !== "running" && kind !== "waiting";
    if (kind === "stopped") this.tree.stopped(this);
    if (this.unreported && kind !== "unknown") this.breakpoints.dropGoal();
    else this.breakpoints.resumed();
    this.settings.changes.notify();
  }

  has<Name extends CapabilityName>(name: Name): Partial<Capabilities>[Name] {
    return this.settings.noninvasive && !NONINVASIVE.includes(name) ? undefined : this.target.capabilities[name];
  }

  /** One of the target's capabilities, or an error that says where to find it. */
  need<Name extends CapabilityName>(name: Name): Capabilities[Name] {
    const capability = this.has(name);
    if (capability) return capability as Capabilities[Name];
    if (this.target instanceof PendingTarget) this.stop();
    const { engine, origin } = this.target.info;
    const able = this.settings.engines.active
      .filter(({ capabilities }) => capabilities.includes(name))
      .map((one) => one.name);
    const subject = origin === "dump" ? "a dump" : `this ${engine} target`;
    const hint = origin === "dump" && able.includes(engine) ? " Use debug_launch or debug_attach." : "";
    const elsewhere =
      able.length > 0 ? `Engines with targets that can: ${able.join(", ")}.${hint}` : "No engine here can.";
    throw unsupported(
      `${this.id} is ${subject}, which cannot ${CAPABILITY_WORDS[name]}.`,
      this.unsupportedReason(name) ?? elsewhere,
    );
  }

  unsupportedReason(name: CapabilityName): string | undefined {
    if (this.has(name)) return undefined;
    return (
      this.target.unsupportedReason?.(name) ??
      (this.settings.noninvasive && !NONINVASIVE.includes(name) ? ONLY_READS : undefined)
    );
  }

  /** Whether the session itself rules out an expression or a command with these effects. */
  refuses(effects: readonly Effect[]): boolean {
    return this.settings.noninvasive && !isRead(effects);
  }

  checkEffects(effects: readonly Effect[], instead = ""): void {
    if (this.refuses(effects))
      throw unsupported(
        `${this.id} is noninvasive, and this needs ${combined(effects).join(", ")}.`,
        `${ONLY_READS} ${instead}`.trim(),
      );
  }

  /** Throws unless the target is still there, stopped or running. */
  checkAlive(): void {
    const { state } = this.target;
    if (this.closed) throw new RingsideError("NO_SESSION", `${this.id} has been closed.`);
    if (state.kind === "exited") {
      const code = state.code === undefined ? "" : ` with code ${state.code}`;
      const next = this.launch && "debug_output has what it printed. Use debug_restart or debug_close.";
      throw new RingsideError("TARGET_ENDED", `The target of ${this.id} has exited${code}.`, { next });
    }
    if (state.kind === "failed") throw new RingsideError("HOST_DIED", `${this.id} has failed: ${state.cause}`);
  }

  /** The current stop, or an error that says why there is none. */
  stop(): Stop {
    this.checkAlive();
    const { state } = this.target;
    if (state.kind === "stopped") return state.stop;
    if (state.kind === "unknown")
      throw new RingsideError("NOT_STOPPED", `The state of ${this.id} is unknown: ${state.cause}.`);
    const next = this.awaitsTarget
      ? "Its target has not answered yet: call debug_wait."
      : this.unsupportedReason("execution");
    throw new RingsideError("NOT_STOPPED", `${this.id} is ${state.kind}.`, { next });
  }

  resumable(): Stop {
    this.run.checkIdle();
    return this.stop();
  }

  /** Throws unless the target can be read now. Returns its stop, or nothing for one that is read as it runs. */
  readable(): Stop | undefined {
    return !this.closed && this.target.readableWhile?.includes(this.target.state.kind) ? undefined : this.stop();
  }

  threads(call: CallContext): Promise<Thread[]> {
    return this.#read(call, async (target) => (await target.threads?.()) ?? []);
  }

  async stack(thread: number, limit: number, call: CallContext): Promise<Stack> {
    const ownFrames = this.#ownFrames;
    const stack = (await this.#read(call, async (target, own) => target.stack?.(thread, limit, own))) ?? NO_FRAMES;
    if (limit >= SEARCH_DEPTH) ownFrames.set(thread, firstOwnFrame(stack.frames.slice(0, SEARCH_DEPTH)));
    for (const { source, system } of stack.frames) if (source) this.sourceFiles.mention(source.file, system);
    return stack.truncated && stack.frames.length < limit ? { ...stack, atLimit: true } : stack;
  }

  async locals(place: FrameRef, call: CallContext): Promise<ShownVariable[]> {
    const locals = await this.#read(call, async (target) => target.locals?.(place));
    return locals?.map((variable) => this.refs.show(variable)) ?? [];
  }

  modules(call: CallContext): Promise<Module[]> {
    return this.#read(call, async (target) => (await target.modules?.()) ?? []);
  }

  expressionEffects(expression: string): readonly Effect[] {
    return this.target.expressionEffects?.(expression) ?? UNPROVEN_EXPRESSION;
  }

  /** The engine is told to give up at the call's deadline, so that the target is free for the next call. */
  evaluate(expression: string, place: FrameRef, call: CallContext, mayExecute = false): Promise<Variable> {
    const own = withAtLeast(call, LEAST_EVALUATION_MS);
    return this.#read(call, (target) => target.evaluate?.(expression, place, own, mayExecute) ?? this.#noExpressions());
  }

  evaluateCondition(condition: string, place: FrameRef, mayExecute = false): Promise<boolean> {
    return this.target.evaluateCondition?.(condition, place, mayExecute) ?? this.#noExpressions();
  }

  /** Some clients send 0 for every number that they do not use. It is a thread only where the target has a thread 0. */
  async threadMeant(thread: number | undefined, call: CallContext): Promise<number | undefined> {
    // A kernel's threads are its processors.
    if (thread !== 0 || this.target.info.kernel) return thread;
    return (await this.threads(call)).some(({ id }) => id === 0) ? thread : undefined;
  }

  /** By default the thread that stopped, and the frame that a stop shows: the first of the user's own code. */
  async place(wanted: Partial<FrameRef>, call: CallContext): Promise<FrameRef> {
    const stop = this.stop();
    const thread = (await this.threadMeant(wanted.thread, call)) ?? stop.thread;
    if (wanted.frame !== undefined) return { thread, frame: wanted.frame };
    if (thread === stop.thread && stop.frame !== undefined) return { thread, frame: stop.frame };
    if (thread === stop.thread && this.breakpoints.namesLine(stop.breakpoints)) return { thread, frame: 0 };
    if (!this.#ownFrames.has(thread)) await this.stack(thread, SEARCH_DEPTH, call);
    return { thread, frame: this.#ownFrames.get(thread) ?? 0 };
  }

  /** As `place`, for what needs no frame: a target that is read as it runs has none, unless the caller insists. */
  async readingPlace(wanted: Partial<FrameRef>, call: CallContext): Promise<FrameRef> {
    return this.readable() || wanted.thread || wanted.frame ? this.place(wanted, call) : { thread: 0, frame: 0 };
  }

  /** For `Sessions` alone, which also forgets the session. */
  close(disposition: Disposition): Promise<string> {
    this.closed = true;
    this.tree.breakpoints.tables.delete(this.breakpoints);
    this.settings.changes.notify();
    return this.target.close(disposition);
  }

  #read<T>(call: CallContext, read: (target: Target, call: CallContext) => Promise<T>): Promise<T> {
    const own = untilLimit(call);
    // An engine that times out by itself knows more of the cause, so it gets to answer first.
    return withDeadline(withDeadlineAt(own, own.deadline + ENGINE_FIRST_MS), () => read(this.target, own));
  }

  #noExpressions(): never {
    throw unsupported(`${this.id} evaluates nothing itself.`, "Name one of its children, which debug_sessions lists.");
  }
}

import type { CallContext } from "../base/async.ts";
import type { Annotation } from "../formats/minidump/annotations.ts";
import type { SourceChecksum } from "../formats/pdb/identity.ts";
import type { Capabilities, CapabilityName } from "./capabilities.ts";
import type { Effect } from "./effects.ts";
import type {
  Binding,
  Disposition,
  FrameRef,
  Module,
  Output,
  Stack,
  StepKind,
  Stop,
  TargetState,
  Thread,
  Variable,
  VariablePage,
} from "./model.ts";

export interface TargetInfo {
  engine: string;
  origin: "launched" | "attached" | "dump";
  kernel: boolean;
  /** One line, such as "x64 minidump of app.exe, pid 1928, Windows 10.0.14393". Untrusted. */
  description: string;
  /** Of a child process, where its debugger knows it. Untrusted. */
  commandLine?: string;
  /** A child that runs an installed package's code rather than the user's, and one that is a thread of another. */
  isPackage?: boolean;
  isWorker?: boolean;
  /** The folders of the program or dump, under which source may be read. */
  folders: string[];
  /** Those of its language's installed libraries. A file there is read only by its whole path. */
  libraryFolders?: string[];
  annotations?: Annotation[];
  /** When a dump was written, in ISO 8601 and UTC. */
  time?: string;
}

/**
 * One thing being debugged. A method is absent where the target has no such thing: a shell command has no threads, and
 * a hypervisor no locals. Calls may overlap, so a target orders them itself. Failures are `RingsideError`s.
 */
export interface Target {
  readonly info: TargetInfo;
  readonly state: TargetState;
  readonly capabilities: Partial<Capabilities>;
  /** The states besides `stopped` in which memory, modules, expressions and commands work, with thread 0 and frame 0. */
  readonly readableWhile?: readonly TargetState["kind"][];
  /** For a target that a person drives too: catches up with them before a call. It never fails. */
  refresh?(): Promise<void>;
  /** Why it lacks a capability or a step, and what to do instead, in our own words. */
  unsupportedReason?(what: CapabilityName | StepKind): string | undefined;

  threads?(): Promise<Thread[]>;
  /** The thread that crashed gives its stack at the fault. Frames of several runtimes come merged, in order. */
  stack?(thread: number, limit: number, call: CallContext): Promise<Stack>;
  /** Arguments, then locals. Empty where the frame has no symbols. */
  locals?(place: FrameRef): Promise<Variable[]>;
  children?(handle: number, offset: number, count: number): Promise<VariablePage>;
  /** The engine's guard: what evaluating this text could do, in any of its languages. Without it, anything. */
  expressionEffects?(expression: string): readonly Effect[];
  /** What keeps this text from being a read, and what a read may have, in our own words. */
  whyNotARead?(expression: string): string | undefined;
  /**
   * Whether this read has a call of what looks like a built-in, which only the running program can confirm. If it is
   * not, evaluating fails with NOT_A_READ before anything has changed, unless `mayExecute` is given.
   */
  mayProveToExecute?(expression: string): boolean;
  evaluate?(expression: string, place: FrameRef, call: CallContext, mayExecute?: boolean): Promise<Variable>;
  /** Whether a breakpoint's condition is true, by the rules of the target's language. */
  evaluateCondition?(condition: string, place: FrameRef, mayExecute?: boolean): Promise<boolean>;
  modules?(): Promise<Module[]>;
  /** What the symbols recorded of a source file, if anything. */
  sourceChecksum?(file: string): Promise<SourceChecksum | undefined>;
  /** The address that the symbols give for a source file. Untrusted. */
  sourceUrl?(file: string): Promise<string | undefined>;
  /** What the reader of a triage should know or do next, in our own words. */
  advice?(): string[];
  /** Never queues behind another call, and never fails. Returns what became of the target, in our own words. */
  close(disposition: Disposition): Promise<string>;
}

/** How a target tells its session what happens. Given to the engine when the target is opened. */
export interface TargetListener {
  /** Called after `Target.state` has changed. */
  stateChanged(state: TargetState): void;
  /** A target that was `waiting` gives its session to the one that it waited for. */
  replaced(target: Target): void;
  output(output: Output): void;
  /** A breakpoint bound or came loose after it was set. */
  bindingChanged(id: number, binding: Binding): void;
  /**
   * A thread reached these breakpoints. Until the answer comes the target can be read as if stopped, though its state
   * stays `running`. Returns those that should stop it; if none, it resumes what it was doing, a step included.
   */
  reached(ids: number[], thread: number): Promise<number[]>;
  /**
   * Before a stop is reported, while the target can be read as for `reached`: the same stop with what the program's
   * output adds to it. Undefined for one that the program expects, which an engine may pass over.
   */
  interpret?(stop: Stop): Promise<Stop | undefined>;
  /** A hit that a `HitFilter` passed over, with its values as `evaluate` shows them. It comes before a later stop. */
  passed(id: number, values: string[]): void;
  /**
   * Makes a child process or worker a session of the same tree. `open` returns it held before its own code runs; it is
   * then given the tree's breakpoints and resumed. Never fails: a child that cannot be taken on is closed with `resume`,
   * as is one that comes before the root's `Engine.open` has returned.
   */
  child(open: (listener: TargetListener) => Promise<Target>): Promise<void>;
}

/** For a target that has no session. */
export const NO_LISTENER: TargetListener = {
  stateChanged() {},
  replaced() {},
  output() {},
  bindingChanged() {},
  passed() {},
  reached: async (ids) => ids,
  child: async () => {},
};

/** Holds a session for a target that is not there yet. */
export class PendingTarget implements Target {
  readonly capabilities = {};

  constructor(
    readonly info: TargetInfo,
    private readonly listener: TargetListener,
    readonly close: Target["close"],
    public state: TargetState = { kind: "waiting" },
  ) {}

  fail(cause: string): void {
    if (this.state.kind === "failed") return;
    this.state = { kind: "failed", cause };
    this.listener.stateChanged(this.state);
  }
}

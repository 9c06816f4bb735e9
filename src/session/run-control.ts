import {
  type CallContext,
  type Condition,
  cancellableBy,
  settlesWithin,
  throwIfCancelled,
  timeLeft,
  untilLimit,
  withDeadline,
} from "../base/async.ts";
import { RingsideError, unsupported } from "../base/errors.ts";
import type { Execution } from "../target/capabilities.ts";
import type { Location, StepKind, Stop } from "../target/model.ts";
import type { BreakpointTable } from "./breakpoints.ts";
import type { OutputWatch } from "./output.ts";
import type { SessionTree, TreeMember } from "./session-tree.ts";

interface ResumeOptions {
  until?: Location;
  passException?: boolean;
  reverse?: boolean;
  /** Ends the wait, and leaves the target running. */
  output?: OutputWatch;
}

/** What run control needs of its session. */
interface Controlled extends TreeMember {
  readonly id: string;
  readonly opening: Promise<unknown> | undefined;
  readonly tree: SessionTree<TreeMember>;
  readonly breakpoints: BreakpointTable;
  need(name: "execution"): Execution;
  stop(): Stop;
  threadMeant(thread: number | undefined, call: CallContext): Promise<number | undefined>;
}

/** Resumes, steps and pauses one session. Each call returns at the next stop or at its deadline, whichever is first. */
export class RunControl {
  readonly #commands = new Set<AbortController>();
  /** A call that resumed the target has not returned yet. */
  #inResume = false;
  #pauseRequested = false;

  constructor(
    private readonly session: Controlled,
    private readonly changes: Condition,
  ) {}

  /** As `running`, but also between the steps of one call, and while a resume is on its way to the target. */
  get busy(): boolean {
    return !this.session.closed && (this.#inResume || this.running);
  }

  get running(): boolean {
    return this.#targetRuns || (!this.session.closed && this.session.opening !== undefined);
  }

  checkIdle(): void {
    if (this.#inResume) throw new RingsideError("BUSY", `Another call has resumed ${this.session.id} and is waiting.`);
  }

  /** Throws if the target cannot be resumed in this way. */
  resumer({ reverse, passException }: ResumeOptions): () => Promise<void> {
    const execution = this.session.need("execution");
    if (!reverse) return () => execution.resume({ passException });
    if (execution.reverse) return execution.reverse.bind(execution);
    throw unsupported(`${this.session.id} cannot run backwards.`, "Leave out reverse.");
  }

  /** Throws if the target has no such step. */
  stepper(kind: StepKind): (thread: number) => Promise<void> {
    const { steps = {} } = this.session.need("execution");
    const step = steps[kind];
    if (step) return step;
    const others = Object.keys(steps).join(", ");
    const next =
      this.session.target.unsupportedReason?.(kind) ?? (others ? `Its steps are: ${others}.` : "Use debug_continue.");
    throw unsupported(`${this.session.id} cannot step ${kind}.`, next);
  }

  /** Returns why `until` is not bound yet, if it is not. */
  async resume(options: ResumeOptions, call: CallContext): Promise<string | undefined> {
    const resume = this.resumer(options);
    const { breakpoints } = this.session;
    let unbound: string | undefined;
    const start = async () => {
      try {
        const binding = options.until && (await withDeadline(untilLimit(call), breakpoints.setGoal(options.until)));
        if (binding && !binding.bound && !binding.armed) unbound = binding.why;
        if (unbound === undefined) await resume();
      } finally {
        if (!this.#targetRuns) breakpoints.dropGoal();
      }
    };
    await this.#exclusively(() => this.#runToStop(call, start, options.output));
    return unbound;
  }

  /** Returns how many steps were completed: anything but a step's own stop ends the series. */
  async step(kind: StepKind, count: number, thread: number | undefined, call: CallContext): Promise<number> {
    return this.#exclusively(async (stoppedThread) => {
      const meant = await this.session.threadMeant(thread, call);
      let done = 0;
      do {
        await this.#runToStop(call, () => this.stepper(kind)(meant ?? stoppedThread));
        const { state } = this.session.target;
        if (this.session.closed || state.kind !== "stopped" || state.stop.reason !== "step") break;
        done++;
      } while (done < count && !this.#pauseRequested && timeLeft(call) > 0);
      return done;
    });
  }

  /** Also interrupts the engine's commands, on a dump too. Returns false if there was nothing to interrupt. */
  async pause(call: CallContext): Promise<boolean> {
    const session = this.session;
    const interrupted = this.#commands.size > 0;
    for (const command of this.#commands) command.abort();
    if (interrupted && !this.busy) return true;
    if (session.opening && !(await settlesWithin(call, session.opening))) return true;
    const before = session.target.state;
    // A kernel is halted as soon as it answers.
    if (before.kind === "waiting" && !session.target.capabilities.execution) return this.#wait(() => !this.busy, call);
    session.need("execution");
    if (before.kind === "unknown") {
      await this.#breakIn(call);
      return this.#wait(() => session.target.state !== before || session.closed, call);
    }
    if (!this.busy) return false;
    this.#pauseRequested = this.#inResume;
    if (this.running) await this.#breakIn(call);
    return this.#wait(() => !this.busy, call);
  }

  async wait(call: CallContext, output?: OutputWatch): Promise<void> {
    await this.#wait(() => !this.#inResume && !this.session.opening && this.#hasAnswer(), call, output);
  }

  /** Runs work that `pause` cancels. */
  async interruptible<T>(call: CallContext, work: (call: CallContext) => Promise<T>): Promise<T> {
    throwIfCancelled(call);
    const controller = new AbortController();
    this.#commands.add(controller);
    return work(cancellableBy(call, controller.signal)).finally(() => this.#commands.delete(controller));
  }

  get #targetRuns(): boolean {
    const { kind } = this.session.target.state;
    return !this.session.closed && (kind === "running" || kind === "waiting");
  }

  async #breakIn(call: CallContext): Promise<void> {
    const { id, target } = this.session;
    const pausing = this.session.need("execution").pause?.();
    if (!pausing) throw unsupported(`${id} cannot be paused.`, target.unsupportedReason?.("execution"));
    await withDeadline(untilLimit(call), pausing);
  }

  async #wait(holds: () => boolean, call: CallContext, output?: OutputWatch): Promise<true> {
    if (output) output.onSeen = () => this.changes.notify();
    await this.changes.wait(() => holds() || (output?.seen === true && !this.session.opening), call);
    if (call.signal.aborted)
      throw new RingsideError("CANCELLED", "The wait was cancelled; the target was left as it is.");
    return true;
  }

  async #exclusively<T>(work: (stoppedThread: number) => Promise<T>): Promise<T> {
    this.checkIdle();
    const { thread } = this.session.stop();
    this.session.unreported = false;
    this.#inResume = true;
    try {
      return await work(thread);
    } finally {
      this.#inResume = false;
      this.#pauseRequested = false;
      this.changes.notify();
    }
  }

  async #runToStop(call: CallContext, start: () => Promise<void>, output?: OutputWatch): Promise<void> {
    await withDeadline(untilLimit(call), this.session.breakpoints.settled());
    const { state } = this.session.target;
    if (state.kind === "stopped")
      await withDeadline(untilLimit(call), this.session.breakpoints.watched.refresh(state.stop.thread));
    await withDeadline(untilLimit(call), start);
    // A pause that came while the resume was on its way found nothing to stop.
    if (this.#pauseRequested && this.#targetRuns) await this.#breakIn(call);
    // At its exit, a program may make way for the next of its series.
    await this.#wait(() => !this.session.opening && this.#hasAnswer(), call, output);
  }

  /** A stop anywhere in the tree ends a wait. The end of a child does not. */
  #hasAnswer(): boolean {
    const { tree, target } = this.session;
    const isOver = !this.#targetRuns && (tree.root === this.session || target.state.kind === "stopped");
    return isOver || tree.unreportedStop() !== undefined || !tree.running;
  }
}

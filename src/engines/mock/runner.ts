// Runs a machine forwards and backwards, from one stop to the next.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Execution } from "../../debugger/abilities.ts";
import type { StepKind, Stop, TargetState } from "../../debugger/model.ts";
import type { TargetListener } from "../../debugger/target.ts";
import { RingsideError } from "../../errors.ts";
import { type Happening, Traps } from "./breakpoints.ts";
import { ACCESS_VIOLATION, crashOf } from "./crash.ts";
import { CODE, STEP_SIZE } from "./image.ts";
import type { Inspector } from "./inspector.ts";
import type { Kernel } from "./kernel.ts";
import { MAIN_THREAD, type Machine, type MachineState, type Processor, type Registers } from "./machine.ts";
import { type Access, AccessViolation } from "./memory.ts";

/** How many instructions can be undone. */
const HISTORY = 500;
const INSTRUCTIONS_PER_TURN = 50;
/** How long a kernel idles between two runs of its program. */
const IDLE_MS = 100;

/** Whether a step is over, now that this thread has moved. */
type Goal = (thread: Processor) => boolean;
const NO_GOAL: Goal = () => false;

const lineAt = (rip: bigint) => CODE.get(rip)?.step.line;
const stopped = (stop: Stop): TargetState => ({ kind: "stopped", stop });

export class Runner implements Execution {
  state: TargetState;
  /** Told of each instruction that has run, with its thread as it was before. */
  onInstruction: ((thread: Processor) => void) | undefined;
  readonly breakpoints: Traps;
  private readonly inspector: Inspector;
  private readonly machine: Machine;
  private readonly listener: TargetListener;
  private readonly kernel: Kernel | undefined;
  /** The machine before each instruction, and the thread that ran it. */
  private readonly history: { before: MachineState; thread: number }[] = [];
  private pauseAsked = false;
  private closed = false;
  private wake = () => {};

  constructor(inspector: Inspector, listener: TargetListener, stop: Stop, kernel?: Kernel) {
    this.kernel = kernel;
    this.inspector = inspector;
    this.machine = inspector.machine;
    this.listener = listener;
    this.breakpoints = new Traps(inspector);
    this.state = stopped(stop);
  }

  async resume({ passException = false, reverse = false }): Promise<void> {
    const { crash } = this.currentStop();
    if (reverse) this.start(() => this.backwards(NO_GOAL));
    else if (crash && passException) this.start(async () => ({ kind: "exited", code: ACCESS_VIOLATION.code }));
    else this.start(() => this.forwards(NO_GOAL, crash !== undefined));
  }

  async step(kind: StepKind, id: number): Promise<void> {
    const { crash } = this.currentStop();
    const { registers } = this.inspector.thread(id);
    if (kind === "restart_frame") {
      this.start(async () => {
        registers.rip = CODE.get(registers.rip)?.routine.address ?? registers.rip;
        return stopped({ reason: "step", thread: id });
      });
      return;
    }
    const arrived = goalOf(kind, { ...registers });
    const goal: Goal = (thread) => thread.id === id && arrived(thread.registers);
    this.start(() => (kind === "back" ? this.backwards(goal) : this.forwards(goal, crash !== undefined)));
  }

  async pause(): Promise<void> {
    this.pauseAsked = true;
    this.wake();
  }

  feed(text: string): void {
    this.machine.input += text;
    this.wake();
  }

  close(): void {
    this.closed = true;
    void this.pause();
  }

  private currentStop(): Stop {
    if (this.state.kind === "stopped") return this.state.stop;
    if (this.state.kind === "running") throw new RingsideError("NOT_STOPPED", "The target is running.");
    throw new RingsideError("TARGET_ENDED", "The target has ended.");
  }

  private start(run: () => Promise<TargetState>): void {
    this.pauseAsked = false;
    this.inspector.values.forget();
    this.change({ kind: "running" });
    nextTurn()
      .then(run)
      .then(
        (state) => this.change(state),
        () => this.change({ kind: "failed", cause: "the simulation could not go on from the state it was put in" }),
      );
  }

  private change(state: TargetState): void {
    this.state = state;
    if (!this.closed) this.listener.stateChanged(state);
  }

  /** After a crash the instruction is tried again: a repaired program goes on, and any other ends. */
  private async forwards(goal: Goal, retrying: boolean): Promise<TargetState> {
    for (let count = 0; !this.pauseAsked; count++) {
      if (this.kernel && this.machine.exitCode !== undefined) {
        await this.idle(this.kernel);
        continue;
      }
      const moved = this.advance();
      if (!moved) {
        await new Promise<void>((resolve) => {
          this.wake = resolve;
        });
        continue;
      }
      const { thread, happening, violation } = moved;
      if (this.kernel) {
        // A fault ends the process, and is nothing to the kernel's debugger unless it asked.
        if (violation) this.machine.exit(ACCESS_VIOLATION.code);
        const hook = this.kernel.hooks.fire(thread, happening);
        const stop = await this.stopFor(thread, happening, violation ? () => goal !== NO_GOAL : goal);
        if (hook !== undefined && !stop?.breakpoints) return stopped({ reason: "hook", thread: thread.id, hook });
        if (stop) return stopped(stop);
        if (count % INSTRUCTIONS_PER_TURN === 0) await nextTurn();
        continue;
      }
      if (violation && retrying && count === 0) return { kind: "exited", code: ACCESS_VIOLATION.code };
      if (this.machine.exitCode !== undefined) return { kind: "exited", code: this.machine.exitCode };
      const stop = await this.stopFor(thread, happening, goal);
      if (violation)
        return stopped({
          ...stop,
          reason: "exception",
          thread: thread.id,
          crash: crashOf(violation, thread.registers.rip),
        });
      if (stop) return stopped(stop);
      if (count % INSTRUCTIONS_PER_TURN === 0) await nextTurn();
    }
    return stopped({ reason: "pause", thread: MAIN_THREAD });
  }

  private async idle(kernel: Kernel): Promise<void> {
    await new Promise<void>((resolve) => {
      this.wake = resolve;
      setTimeout(resolve, IDLE_MS);
    });
    if (this.pauseAsked) return;
    this.history.length = 0;
    kernel.restartProgram();
  }

  private async backwards(goal: Goal): Promise<TargetState> {
    for (let last = this.history.pop(); last; last = this.history.pop()) {
      this.machine.restore(last.before);
      this.machine.exitCode = undefined;
      const thread = this.inspector.thread(last.thread);
      const stop = await this.stopFor(thread, { arrivedAt: thread.registers.rip }, goal);
      if (stop) return stopped(stop);
      if (this.pauseAsked) return stopped({ reason: "pause", thread: thread.id });
    }
    return stopped({ reason: "entry", thread: MAIN_THREAD });
  }

  private async stopFor(thread: Processor, happening: Happening, goal: Goal): Promise<Stop | undefined> {
    const sprung = this.breakpoints.sprungBy(happening);
    const breakpoints = sprung.length > 0 ? await this.listener.reached(sprung, thread.id) : [];
    if (breakpoints.length > 0) return { reason: "breakpoint", thread: thread.id, breakpoints };
    return goal(thread) ? { reason: "step", thread: thread.id } : undefined;
  }

  /** One instruction of the newest thread that need not wait. */
  private advance(): { thread: Processor; happening: Happening; violation?: AccessViolation } | undefined {
    const { machine } = this;
    const before = machine.save();
    for (const thread of machine.threads.toReversed()) {
      const ran = thread.registers.rip;
      const accesses: Access[] = [];
      machine.memory.accesses = accesses;
      try {
        if (!machine.advance(thread.registers)) continue;
      } catch (error) {
        if (error instanceof AccessViolation) return { thread, happening: { faulted: true }, violation: error };
        throw error;
      } finally {
        machine.memory.accesses = undefined;
      }
      this.onInstruction?.(before.threads.find(({ id }) => id === thread.id) ?? thread);
      if (this.history.push({ before, thread: thread.id }) > HISTORY) this.history.shift();
      const loaded = machine.modules.slice(before.modules.length);
      return { thread, happening: { ran, arrivedAt: thread.registers.rip, accesses, loaded } };
    }
    return undefined;
  }
}

/** The stack grows downwards, so a greater rbp is a caller's. Source steps never end in code without source. */
function goalOf(kind: Exclude<StepKind, "restart_frame">, from: Registers): (now: Registers) => boolean {
  const startLine = lineAt(from.rip);
  return ({ rip, rbp }) => {
    if (kind === "instruction") return true;
    const line = lineAt(rip);
    if (line === undefined) return false;
    if (kind === "back") return rbp >= from.rbp && line !== lineAt(rip - STEP_SIZE);
    if (rbp > from.rbp) return true;
    if (kind === "out") return false;
    return rbp === from.rbp ? line !== startLine : kind === "into" || startLine === undefined;
  };
}

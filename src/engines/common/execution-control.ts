// The state of a target, and what every engine does around a resume and a halt. docs/architecture.md has the diagram.
import { type CallContext, Condition, Mutex } from "../../base/async.ts";
import { failureText, hasCode, RingsideError } from "../../base/errors.ts";
import { Logger } from "../../base/log.ts";
import type { Steps } from "../../target/capabilities.ts";
import type { StepKind, Stop, TargetState } from "../../target/model.ts";
import type { TargetListener } from "../../target/target.ts";

const HALT_MS = 15_000;
const log = new Logger("execution");

/** The target is to run on from a halt. `thread` is shown if a pause has been requested meanwhile. */
export interface Continuation {
  thread: number;
  resume(): Promise<unknown>;
}

/** What a halt turns out to be. Undefined where the engine has set the state itself. */
export type HaltOutcome = Stop | Continuation | undefined;

interface QueuedWork {
  run(): Promise<void>;
  reject(error: unknown): void;
}

/**
 * A halt is any moment at which the debugger holds the target. A stop is a halt that is reported; during any other the
 * state stays `running`. An engine supplies `breakIn`, and passes each halt to `handleHalt`.
 */
export class ExecutionControl {
  state: TargetState;
  listener: Pick<TargetListener, "stateChanged" | "interpret">;
  /** The debugger has resumed the target, and has reported no halt since. */
  protected executing: boolean;
  protected pauseRequested = false;
  protected haltCount = 0;
  /** Held to resume, to handle a halt and to do queued work. A pause never waits for it. */
  protected readonly mutex = new Mutex();
  readonly #queue = new Set<QueuedWork>();
  readonly #changes = new Condition();
  #closed = false;

  constructor(listener: Pick<TargetListener, "stateChanged" | "interpret">, state: TargetState) {
    this.listener = listener;
    this.state = state;
    this.executing = state.kind !== "stopped";
  }

  /** No change of state is reported any more. */
  get isOver(): boolean {
    return this.#closed || this.state.kind === "failed" || (this.state.kind === "exited" && this.endsAtExit);
  }

  async pause(): Promise<void> {
    if (this.isOver || this.state.kind === "stopped") return;
    this.pauseRequested = true;
    if (this.executing) await this.breakIn();
  }

  /** Does work that needs a halt. A running target is halted for just that long. */
  whileStopped<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const giveUp = (error: unknown) => this.#queue.delete(queued) && queued.reject(error);
      const timer = setTimeout(() => giveUp(didNotHalt()), HALT_MS).unref();
      const queued: QueuedWork = {
        async run() {
          clearTimeout(timer);
          await Promise.resolve().then(work).then(resolve, reject);
        },
        reject(error) {
          clearTimeout(timer);
          reject(error);
        },
      };
      this.#queue.add(queued);
      void this.mutex.run(async () => {
        if (!this.executing) await this.runQueued();
        else if (this.#queue.has(queued)) this.breakIn().catch((error: unknown) => this.executing && giveUp(error));
      });
    });
  }

  /** Whether the state came to satisfy `holds` before the call ended. */
  until(holds: (state: TargetState) => boolean, call: CallContext): Promise<boolean> {
    return this.#changes.wait(() => holds(this.state), call);
  }

  /** For a resume that the debugger has made, by whoever's command. */
  reportRunning(): void {
    this.executing = true;
    if (this.state.kind !== "running") this.enter({ kind: "running" });
  }

  reportStop(stop: Stop): void {
    this.executing = this.pauseRequested = false;
    this.enter({ kind: "stopped", stop });
  }

  /** For an exit or a failure. Only the first counts. */
  end(state: TargetState & { kind: "exited" | "failed" }): void {
    this.executing = this.pauseRequested = false;
    this.enter(state);
    void this.mutex.run(() => this.runQueued());
  }

  close(): void {
    this.#closed = true;
    this.executing = false;
    void this.runQueued();
  }

  /** False for a debugger that can start another process. */
  protected get endsAtExit(): boolean {
    return true;
  }

  protected get hasQueuedWork(): boolean {
    return this.#queue.size > 0;
  }

  /** Asks the debugger for a halt, and returns without waiting for it. */
  protected async breakIn(): Promise<void> {}

  protected enter(state: TargetState): void {
    if (this.isOver) return;
    this.state = state;
    this.listener.stateChanged(state);
    this.#changes.notify();
  }

  /** Reports `running`, and then sends the request. If that is refused, the stop is reported again. */
  protected resumeBy(send: () => Promise<unknown>, undo = () => {}): Promise<void> {
    return this.mutex.run(async () => {
      const before = this.state;
      this.reportRunning();
      try {
        await send();
      } catch (error) {
        undo();
        if (this.executing && before.kind === "stopped") this.reportStop(before.stop);
        throw error;
      }
    });
  }

  /** Has `filter` say what the halt is, does the queued work, and then reports the stop or resumes. Never fails. */
  protected handleHalt(thread: number, filter: () => Promise<HaltOutcome>): Promise<void> {
    this.executing = false;
    this.haltCount++;
    return this.mutex.run(() => this.filterHalt(thread, filter));
  }

  /** As `handleHalt`, for a caller that holds the mutex. */
  protected async filterHalt(thread: number, filter: () => Promise<HaltOutcome>): Promise<void> {
    const halts = this.haltCount;
    this.executing = false;
    try {
      const outcome = await filter().finally(() => this.runQueued());
      if (!outcome || this.isOver) return;
      const next = "reason" in outcome ? await this.#interpreted(outcome) : outcome;
      if ("reason" in next) return this.reportStop(next);
      if (this.pauseRequested) {
        const pause = await this.pauseAt(next.thread);
        return this.reportStop((await this.listener.interpret?.(pause)) ?? pause);
      }
      this.reportRunning();
      await next.resume();
    } catch (error) {
      // The engine reports a lost debugger by itself, and a later halt has its own filter.
      const isOutdated = this.isOver || halts !== this.haltCount || hasCode(error, "TARGET_ENDED", "HOST_DIED");
      if (isOutdated) log.write("info", "A halt was not handled", error);
      else this.reportStop(unreadStop(thread, error));
    }
  }

  async #interpreted(stop: Stop): Promise<Stop | Continuation> {
    if (!this.listener.interpret) return stop;
    return (await this.listener.interpret(stop)) ?? this.passOver(stop) ?? stop;
  }

  /** How to run on from a stop that the program expects. */
  protected passOver(_stop: Stop): Continuation | undefined {
    return undefined;
  }

  protected async pauseAt(thread: number): Promise<Stop> {
    return { reason: "pause", thread };
  }

  protected async runQueued(): Promise<void> {
    for (const queued of this.#queue) {
      this.#queue.delete(queued);
      if (!this.#closed && this.state.kind !== "failed") await queued.run();
      else queued.reject(new RingsideError("TARGET_ENDED", "The session ended before the target halted."));
    }
  }
}

/** For a halt whose cause could not be read. */
export function unreadStop(thread: number, error: unknown): Stop {
  log.write("error", "A halt could not be read", error);
  return { reason: "unknown", thread, trouble: failureText(error) };
}

export function stepsOf<Kind extends StepKind>(
  kinds: readonly Kind[],
  step: (kind: Kind, thread: number) => Promise<void>,
): Steps {
  return Object.fromEntries(kinds.map((kind) => [kind, (thread: number) => step(kind, thread)]));
}

function didNotHalt(): RingsideError {
  return new RingsideError("NOT_STOPPED", `This needs a halt, and the target did not halt in ${HALT_MS / 1000} s.`);
}

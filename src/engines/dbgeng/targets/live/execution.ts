import { Mutex } from "../../../../base/async.ts";
import { failureText } from "../../../../base/errors.ts";
import { Logger } from "../../../../base/log.ts";
import type { Stop } from "../../../../target/model.ts";
import { NO_LISTENER, type TargetListener } from "../../../../target/target.ts";
import {
  type Continuation,
  ExecutionControl,
  type HaltOutcome,
  unreadStop,
} from "../../../common/execution-control.ts";
import { type DbgEngClient, NEVER } from "../../client/client.ts";
import type { Execute } from "../../inspect/commands.ts";
import {
  type CommandOutcome,
  type DebugEvent,
  type HostEvent,
  isRunningStatus,
  type LastEvent,
  type Notice,
  STATUS,
} from "../../protocol/addon.ts";

/** How long a command that resumed the target may take to return before it is taken to be waiting for the stop. */
const COMMAND_RETURN_MS = 200;

const KEPT_DEBUG_OUTPUT = 500;
const NOT_WAITED = { hresult: 0, output: "" };
const FIRST_FAILURE = 0x80000000;

const log = new Logger("dbgeng");

/** Without `stop`, the target runs on from the event, and `status` says how. */
export interface EventAction {
  stop?: Stop;
  status?: number;
}

export interface EventHandler {
  /** Gives the engine the status with which debug_continue would resume it. */
  passOn?(): Promise<unknown>;
  filter(event: DebugEvent, pauseRequested: boolean): Promise<EventAction>;
  /** The engine has returned from its wait. `stop` is absent unless `filter` asked for it. A continuation sets the engine's status. */
  halted(last: LastEvent, stop: Stop | undefined, pauseRequested: boolean): Promise<HaltOutcome>;
}

/** Keeps the engine waiting while the target runs. The target is halted during each event, and when the wait ends. */
export class DbgEngExecutionControl extends ExecutionControl {
  /** How the last wait ended, which says why a target could not be opened or resumed. */
  lastWait = NOT_WAITED;
  /** The end of what the target sent to the debugger since it was last resumed. */
  debugOutput = "";
  /** Set for a process of this machine. */
  readsAhead = false;
  /** An event is waiting for its answer. */
  inEvent = false;
  handler: EventHandler = { filter: async () => ({}), halted: async () => undefined };
  /** Takes what kept the engine from waiting. */
  onFailure = (error: unknown) => {
    this.output({ stream: "log", text: `${failureText(error)}\n` });
    this.end({ kind: "failed", cause: "the engine could not follow the target" });
  };
  onPassed = async (_: Notice) => {};
  /** Hits that were passed over are taken in order, and before any later event. */
  readonly #passed = new Mutex();
  #ignoredException = false;
  #stop: Stop | undefined;
  #thread = 0;
  /** Work for the next halt, which asks for none. */
  #deferred: (() => Promise<unknown>)[] = [];
  #commandResumed: (() => void) | undefined;
  #abortCommand: (() => void) | undefined;

  /** It reports no state until a target gives it a listener. */
  constructor(
    private readonly client: DbgEngClient,
    private readonly output: TargetListener["output"],
  ) {
    super(NO_LISTENER, { kind: "waiting" });
    client.host.onEvent = (event) => this.#receive(event as HostEvent);
  }

  /** The event before a failed wait stays in place, and would pass for a new stop. */
  get waitFailed(): boolean {
    return this.lastWait.hresult >= FIRST_FAILURE;
  }

  /** `prepare` gives the engine a running status. */
  run(prepare: () => Promise<unknown>): Promise<void> {
    return this.mutex.run(async () => {
      await prepare();
      this.#follow(Promise.resolve(true));
    });
  }

  /** Does work at the next halt, without asking for one. */
  atNextHalt(work: () => Promise<unknown>): void {
    this.#deferred.push(() => work().catch(log.ignored("Work at a halt")));
    void this.mutex.run(async () => this.executing || this.runQueued());
  }

  /** Runs a command. If that resumes the target it returns, and what it prints later becomes the target's output. */
  readonly execute: Execute = (request, signal) =>
    this.mutex.run(async () => {
      const interrupt = new AbortController();
      const abort = () => interrupt.abort();
      if (signal.aborted) abort();
      signal.addEventListener("abort", abort);
      const resumed = new Promise<undefined>((resolve) => {
        this.#commandResumed = () => resolve(undefined);
      });
      const call = this.client.call("execute", request, interrupt.signal);
      const outcome = await Promise.race([call, resumed]).finally(() => {
        this.#commandResumed = undefined;
        signal.removeEventListener("abort", abort);
      });
      if (outcome) {
        if (outcome.status !== STATUS.break) this.#follow(Promise.resolve(isRunningStatus(outcome.status)));
        return outcome;
      }
      return this.#followCommand(call, abort);
    });

  #followCommand(call: Promise<CommandOutcome>, abort: () => void): Promise<CommandOutcome> {
    return new Promise((resolve) => {
      let late = false;
      const timer = setTimeout(() => {
        late = true;
        resolve({ hresult: 0, output: "", overflowed: false, prompted: false, status: STATUS.go });
      }, COMMAND_RETURN_MS);
      // A pause must also end a loop that would resume the target again.
      this.#abortCommand = abort;
      this.#follow(
        call.then((outcome) => {
          clearTimeout(timer);
          this.#abortCommand = undefined;
          if (late) this.output({ stream: "log", text: outcome.output });
          else resolve(outcome);
          return isRunningStatus(outcome.status);
        }),
      );
    });
  }

  protected override async breakIn(): Promise<void> {
    this.client.call("breakIn", {}).catch(log.ignored("A break-in"));
  }

  protected override passOver({ thread }: Stop): Continuation | undefined {
    const { passOn } = this.handler;
    return passOn && { thread, resume: () => passOn().then(() => this.#follow(Promise.resolve(true))) };
  }

  protected override async runQueued(): Promise<void> {
    for (const work of this.#deferred.splice(0)) await work();
    await super.runQueued();
  }

  #follow(needsWait: Promise<boolean>): void {
    this.reportRunning();
    this.#waitForHalt(needsWait).catch((error: unknown) => {
      if (this.isOver) return;
      log.write("error", "Waiting for the target failed", error);
      this.onFailure(error);
    });
  }

  async #waitForHalt(needsWait: Promise<boolean>): Promise<void> {
    this.lastWait = NOT_WAITED;
    if (await needsWait) {
      this.debugOutput = "";
      this.#stop = undefined;
      this.#ignoredException = false;
      const waiting = this.readsAhead ? this.client.waitAndRead() : this.client.call("wait", {}, NEVER);
      if (this.#wantsBreak) void this.breakIn();
      this.lastWait = await waiting;
    }
    const [last] = await Promise.all([
      this.client.call("lastEvent", {}),
      this.client.call("flushOutput", {}),
      this.#passed.idle(),
    ]);
    // The engine stops at a child's first break whatever it is told.
    if (this.#ignoredException && last.record && last.status === STATUS.break) {
      await this.client.call("setStatus", { status: STATUS.goHandled, byLine: true });
      return this.#waitForHalt(Promise.resolve(true));
    }
    const stop = this.#stop;
    this.#stop = undefined;
    await this.handleHalt(this.#thread, async () => {
      const outcome = await this.handler.halted(last, stop, this.pauseRequested);
      if (!outcome || "reason" in outcome) return outcome;
      return { ...outcome, resume: () => outcome.resume().then(() => this.#follow(Promise.resolve(true))) };
    });
  }

  #receive(event: HostEvent): void {
    if (event.kind === "output" && event.stream === "debug")
      this.debugOutput = (this.debugOutput + event.text).slice(-KEPT_DEBUG_OUTPUT);
    if (event.kind === "output") this.output(event);
    else if (event.kind === "resumed") this.#commandResumed?.();
    else if (event.kind === "passed" || event.kind === "recorded")
      this.#passed.run(() => this.onPassed(event)).catch(log.ignored("A filtered hit"));
    else void this.#answer(event);
  }

  async #answer(event: DebugEvent): Promise<void> {
    this.inEvent = true;
    this.#thread = event.thread;
    await this.#passed.idle();
    const unread = (error: unknown): EventAction => ({ stop: unreadStop(event.thread, error) });
    const { stop, status = STATUS.noChange } = await this.handler.filter(event, this.pauseRequested).catch(unread);
    await this.runQueued();
    this.inEvent = false;
    this.#stop = stop;
    this.#ignoredException = event.kind === "exception" && status === STATUS.ignoreEvent;
    if (stop && this.pauseRequested) this.#abortCommand?.();
    const answer = { status: stop ? STATUS.break : status, breakIn: this.#wantsBreak };
    await this.client.call("answer", answer).catch(log.ignored("Answering an event"));
  }

  get #wantsBreak(): boolean {
    return this.pauseRequested || this.hasQueuedWork;
  }
}

/** Waits until the engine halts for the first time. `start` resumes it; a target then takes the control over. */
export async function runToFirstBreak(
  client: DbgEngClient,
  listener: TargetListener,
  filter: EventHandler["filter"],
  start: (control: DbgEngExecutionControl) => Promise<void>,
): Promise<{ control: DbgEngExecutionControl; last: LastEvent }> {
  const control = new DbgEngExecutionControl(client, listener.output);
  const { onFailure } = control;
  const last = await new Promise<LastEvent>((resolve, reject) => {
    control.handler = { filter, halted: async (event) => void resolve(event) };
    control.onFailure = reject;
    start(control).catch(reject);
  });
  control.onFailure = onFailure;
  return { control, last };
}

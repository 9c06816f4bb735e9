import { NO_WAIT } from "../../../../base/async.ts";
import { orElse, RingsideError, unsupported } from "../../../../base/errors.ts";
import { hex } from "../../../../base/numbers.ts";
import type { Capabilities, CapabilityName } from "../../../../target/capabilities.ts";
import type { Disposition, StepKind, Stop, TargetState } from "../../../../target/model.ts";
import type { TargetInfo, TargetListener } from "../../../../target/target.ts";
import { CODE } from "../../../common/crash/windows/exception-codes.ts";
import { reportedByHeap } from "../../../common/crash/windows/runtime-failures.ts";
import { type HaltOutcome, stepsOf } from "../../../common/execution-control.ts";
import { jumpByRegister } from "../../../common/jump.ts";
import { ALREADY_ENDED, OUTCOMES } from "../../../common/replies.ts";
import { type DbgEngClient, explain } from "../../client/client.ts";
import { commandsOf, type Execute, machinesOf } from "../../inspect/commands.ts";
import { exceptionStop, type RaisedException } from "../../inspect/fault/stops.ts";
import { writesOf } from "../../inspect/writes.ts";
import { BREAK_CODES, type LastEvent, STATUS } from "../../protocol/addon.ts";
import { DbgEngTarget } from "../target.ts";
import { LiveBreakpoints } from "./breakpoints.ts";
import { LiveCalls } from "./call-tracing.ts";
import { keepDebuggedFlag } from "./debugged-flag.ts";
import { EventFilter } from "./event-filter.ts";
import type { DbgEngExecutionControl } from "./execution.ts";
import { LiveFilters } from "./filters.ts";
import { HeapTracking } from "./heap/tracking.ts";
import { type Process, type Processes, pollForExit, programName } from "./processes.ts";
import type { WatchParts } from "./runtime-watch.ts";
import { saveDump } from "./save.ts";
import { FORWARD_STEPS, Stepper } from "./stepping.ts";
import { systemObjectsOf } from "./system-objects.ts";

/** DEBUG_EVENT_BREAKPOINT */
const BREAKPOINT_EVENT = 1;
const RESTARTS = /(?:^|;)\s*\.restart\b/i;
const CLEARS_BREAKPOINTS = /(?:^|;)\s*b[cd](?![a-z])/i;

export interface LiveParts {
  client: DbgEngClient;
  control: DbgEngExecutionControl;
  processes: Processes;
  root: Process;
  info: TargetInfo;
  /** False for a noninvasive attach, which has no events. */
  controllable: boolean;
  throughServer?: boolean;
  tracksHeap?: boolean;
  surroundings?: WatchParts["surroundings"];
  listener: TargetListener;
}

/** A process that runs under the engine, with any children. */
export class LiveTarget extends DbgEngTarget<DbgEngExecutionControl> {
  readonly info: TargetInfo;
  readonly #breakpoints: LiveBreakpoints;
  readonly #filters: LiveFilters;
  readonly #calls: LiveCalls;
  readonly #heap: HeapTracking | undefined;
  readonly #stepper: Stepper;
  readonly #filter: EventFilter;
  #process: Process;
  #lastThread: number | undefined;
  /** The stop is at an exception that the program has not been offered yet. */
  #exceptionPending = false;
  /** The engine stands at an exception, and not at a breakpoint that stands in for one. */
  #atException = false;

  constructor(private readonly parts: LiveParts) {
    const { client, control, processes, root, info, listener } = parts;
    super(root.view, control);
    control.listener = listener;
    this.info = info;
    this.#process = root;
    this.#breakpoints = new LiveBreakpoints(processes, listener);
    this.#filters = new LiveFilters(parts.client, this.#breakpoints, listener);
    this.#breakpoints.onChange = () => this.#filters.clear();
    this.#calls = new LiveCalls(client, processes, (thread) => this.#heap?.isLoading(thread) === true);
    control.onPassed = (event) => (event.kind === "passed" ? this.#filters.passed(event) : this.#calls.record(event));
    this.#heap = parts.tracksHeap ? new HeapTracking(processes, this.#breakpoints, listener) : undefined;
    this.#stepper = new Stepper(this.#breakpoints);
    const focus = (process: Process) => this.#focus(process);
    const hasReturned = (process: Process, thread: number) => this.#stepper.hasReturned(process, thread);
    const throwing = (process: Process, thread: number) => this.#stepper.throwing(process, thread);
    const launched = info.origin === "launched";
    this.#filter = new EventFilter(
      {
        processes,
        breakpoints: this.#breakpoints,
        calls: this.#calls,
        heap: this.#heap,
        listener,
        focus,
        hasReturned,
        throwing,
        surroundings: parts.surroundings,
      },
      root,
      launched,
    );
    control.handler = {
      passOn: () => this.#go(),
      filter: (event, pauseRequested) => this.#filter.filter(event, pauseRequested),
      halted: (...ending) => this.#halted(...ending),
    };
    const isLocal = this.#isProcess && !parts.throughServer;
    control.readsAhead = isLocal;
    if (isLocal) pollForExit(client, processes, () => this.#exited());
  }

  override get capabilities(): Partial<Capabilities> {
    const { view, control } = this;
    const { client, controllable } = this.parts;
    const refused = explain("WRITE_FAILED", "The program takes no more input", "Let it run and read what it has.");
    const stdin = {
      write: (text: string, close: boolean) => client.call("writeInput", { text, close }).catch(refused),
    };
    const writes = writesOf(view);
    const byRegister = jumpByRegister({ ...super.capabilities, ...writes }, (stop) => {
      view.stacks.forget();
      // The fault is behind it.
      this.#exceptionPending = false;
      control.reportStop(stop);
    });
    const jump: Capabilities["jump"] = async (location, thread) => {
      if (await view.stacks.managedAt({ thread, frame: 0 }))
        throw unsupported("Managed code cannot go on from another statement.", "Change a variable instead.");
      await byRegister?.(location, thread);
    };
    const calls: Capabilities["calls"] = {
      start: (plan) => control.whileStopped(() => this.#calls.start(plan)),
      stop: () => control.whileStopped(() => this.#calls.stop()),
    };
    const heap = this.#heap;
    const allocations: Capabilities["allocations"] | undefined = heap && {
      held: (pick) => control.whileStopped(() => heap.held(this.#process, pick)),
    };
    return {
      ...super.capabilities,
      ...(allocations && { allocations }),
      ...writes,
      writeMemory: (...write) => this.#afterWrite(writes.writeMemory(...write)),
      writeVariable: (...write) => this.#afterWrite(writes.writeVariable(...write)),
      ...systemObjectsOf(view.debuggee),
      ...(controllable && { jump }),
      ...(controllable && this.#controlling()),
      ...(controllable && this.#isProcess && { calls }),
      ...(this.info.origin === "launched" && { stdin }),
      commands: commandsOf({
        debuggee: view.debuggee,
        stacks: view.stacks,
        execute: (request, signal) => this.#execute(request, signal),
        machines: machinesOf(this.#process.facts),
        awaitStop: (signal) => this.awaitStop(signal),
      }),
      dumps: {
        save: (path, full, call) =>
          control.whileStopped(async () => {
            if (this.state.kind !== "stopped") throw new RingsideError("NOT_STOPPED", "The target is not stopped.");
            await saveDump(this.view, this.state.stop, path, full, call);
          }),
      },
    };
  }

  async begin(reason: "entry" | "attach"): Promise<void> {
    const { root, controllable } = this.parts;
    if (controllable && this.#isProcess) await this.#filter.runtime.watch(root, root.view.debuggee.modules.all);
    await this.#heap?.begin(root, await this.view.threads.eventThread());
    this.control.reportStop(await this.#complete({ reason, thread: await this.view.threads.toShow() }));
  }

  unsupportedReason(what: CapabilityName | StepKind): string | undefined {
    return what === "heap" && this.#isProcess ? "For a native heap, launch the program with track_heap." : undefined;
  }

  advice(): string[] {
    return [...this.view.dotnet.advice, ...this.#nextSteps()];
  }

  #nextSteps(): string[] {
    const { state } = this;
    if (this.#exceptionPending || (state.kind === "stopped" && state.stop.crash?.caught))
      return ["This is the first chance: the program may still handle it. debug_continue passes it on."];
    return this.#atException
      ? ["debug_save_dump keeps this state; debug_continue with pass_exception lets the program end."]
      : ["debug_save_dump keeps this state; debug_continue lets the runtime go on, with no dialog."];
  }

  async close(disposition: Disposition): Promise<string> {
    this.control.close();
    const outcome = await releaseTarget(this.parts.client, disposition, this.state);
    await this.view.debuggee.modules.dispose();
    return outcome;
  }

  protected override lossText(): string {
    return this.info.origin === "launched"
      ? "the engine's host process died, and the program with it"
      : "the engine's host process died; the process may be left suspended, or may end at a breakpoint left in it";
  }

  /** Corrects a stop before it is reported. */
  protected async normalizeStop(stop: Stop): Promise<Stop> {
    return stop;
  }

  /** It stands wherever it happened to be, and not where somebody asked it to stop. */
  get #wasInterrupted(): boolean {
    return this.state.kind !== "stopped" || !["breakpoint", "step"].includes(this.state.stop.reason);
  }

  get #isProcess(): boolean {
    return !this.info.kernel && this.info.origin !== "dump";
  }

  readonly #execute: Execute = async (request, signal) => {
    // The engine would end the process and leave the session looking at what it was.
    if (RESTARTS.test(request.command))
      throw unsupported(
        ".restart cannot restart this session's program.",
        "Use debug_restart, which keeps the breakpoints.",
      );
    const outcome = await this.control.execute(request, signal).finally(() => this.view.changed());
    await this.#filters.clear();
    if (this.state.kind === "stopped") await this.#afterWrite(Promise.resolve());
    if (CLEARS_BREAKPOINTS.test(request.command) && this.state.kind === "stopped")
      await this.#breakpoints.restoreInternal();
    return outcome;
  };

  async #afterWrite<Result>(write: Promise<Result>): Promise<Result> {
    const result = await write;
    const text = this.parts.controllable && (await keepDebuggedFlag(this.view).catch(orElse(undefined)));
    if (text) this.parts.listener.output({ stream: "log", text });
    return result;
  }

  #controlling(): Pick<Capabilities, "execution" | "breakpoints"> {
    const { control } = this.parts;
    return {
      execution: {
        resume: ({ passException }) => control.run(() => this.#go(passException)),
        steps: stepsOf(FORWARD_STEPS, (kind, thread) =>
          control.run(() => this.#stepper.begin(this.#process, kind, thread, this.#wasInterrupted)),
        ),
        pause: () => control.pause(),
      },
      breakpoints: {
        hardware: true,
        filters: this.#isProcess ? this.#filters : undefined,
        set: (id, site) =>
          control.whileStopped(async () => {
            if (site.kind === "exception" && this.#isProcess) await this.#filter.runtime.watchGccThrows(this.#process);
            const binding = await this.#breakpoints.add(id, site, this.#process);
            if (this.state.kind === "stopped" && this.state.stop.reason === "entry")
              await this.#breakpoints.keepRegistersAtStart(this.#process);
            return binding;
          }),
        remove: async (id) => {
          this.#breakpoints.remove(id);
          await this.#filters.clear();
          control.atNextHalt(() => this.#breakpoints.removeUnused(control.inEvent));
        },
      },
    };
  }

  #go(passException = this.#exceptionPending): Promise<unknown> {
    const status = passException && this.#atException ? STATUS.goNotHandled : STATUS.goHandled;
    return this.parts.client.call("setStatus", { status, byLine: true });
  }

  #focus(process: Process): void {
    this.#process = process;
    this.view = process.view;
  }

  async #halted(last: LastEvent, asked: Stop | undefined, pauseRequested: boolean): Promise<HaltOutcome> {
    if (this.control.isOver) return undefined;
    const stepped = this.#stepper.thread;
    this.#stepper.end();
    if (last.status === STATUS.noDebuggee) {
      const { exit } = this.#filter;
      this.control.end(
        exit ? { kind: "exited", ...exit } : { kind: "failed", cause: "the engine has detached from the target" },
      );
      return undefined;
    }
    const { control, throughServer } = this.parts;
    // A pause fails the wait of a step that is being traced.
    if (control.waitFailed && (throughServer || (!asked && !pauseRequested))) {
      const cause = throughServer
        ? "the connection to the process server was lost"
        : `the engine could not run the target (HRESULT ${hex(control.lastWait.hresult)})`;
      this.control.end({ kind: "failed", cause });
      return undefined;
    }
    const hidden = asked && this.view.stacks.hiddenInlined(asked.thread);
    const fault = asked?.crash && this.view.stacks.faultOf(asked.thread);
    for (const { view } of this.parts.processes.all) view.forget();
    this.#focus(await this.parts.processes.get(last.process));
    await this.#breakpoints.removeUnused(false);
    await this.#breakpoints.followRuntime(this.#process);
    const { record, firstChance = false } = last;
    const raised = record ? { record, isFinal: !firstChance } : this.#filter.runtime.raised;
    this.#filter.runtime.raised = undefined;
    this.#atException = record !== undefined;
    this.#exceptionPending = record !== undefined && firstChance && !BREAK_CODES.includes(record.code);
    // Unless the filter asked for it, it is the end of a step, or a stop that a command arranged.
    const reason = record
      ? "exception"
      : last.type === BREAKPOINT_EVENT && stepped === undefined
        ? "breakpoint"
        : "step";
    const stop = asked ?? { reason, thread: await this.view.threads.eventThread() };
    if (fault) this.view.stacks.startAtFault(stop.thread, fault);
    // After a step the engine itself says which inlined call it has not yet entered.
    this.view.stacks.hideInlined(stop.thread, hidden ?? last.frame);
    const continuation =
      stop.reason === "step" && stepped !== undefined && (await this.#stepper.continuation(this.#process, stepped));
    if (continuation && !pauseRequested) return { thread: stop.thread, resume: continuation };
    // A step that is traced is cut short by an interrupt, which is no event.
    if (!asked && !record && pauseRequested && stop.reason === "step") stop.reason = "pause";
    if (stop.reason === "pause") stop.thread = await this.view.threads.toShow(stop.thread, this.#lastThread);
    if (stop.reason === "exception" && raised) Object.assign(stop, await this.#crashOf(stop.thread, raised));
    if (stop.reason === "step" && stepped !== undefined)
      stop.returned = await this.#stepper.returned(this.#process, stepped);
    return this.#complete(stop);
  }

  async #crashOf(thread: number, raised: RaisedException): Promise<Pick<Stop, "crash" | "frame">> {
    const { crash, frame } = await exceptionStop(this.view, thread, raised, NO_WAIT);
    const { code } = raised.record;
    const heap = BREAK_CODES.includes(code) ? reportedByHeap(this.control.debugOutput) : undefined;
    const caught = (this.#exceptionPending || !this.#atException) && code !== CODE.stackOverflow && !raised.isFinal;
    const misuse = await (await this.#heap?.faultAt(this.#process, raised.record))?.();
    if (crash && misuse) return { frame, crash: { ...crash, ...misuse, caught } };
    return { frame, crash: crash && (heap ? { ...heap, location: crash.location } : { ...crash, caught }) };
  }

  /** Also leaves commands looking at its thread. */
  async #complete(seen: Stop): Promise<Stop> {
    const stop = await this.normalizeStop(seen);
    const { client, root } = this.parts;
    await client.call("selectScope", { scope: await this.view.stacks.scopeOf({ thread: stop.thread, frame: 0 }) });
    this.#lastThread = stop.thread;
    if (this.#process !== root) stop.process = `${programName(this.#process)}, pid ${this.#process.facts.pid}`;
    return stop;
  }

  #exited(): void {
    if (this.control.isOver) return;
    this.control.end({ kind: "exited", code: undefined });
    void this.parts.client.host.close(0);
  }
}

/** Has the host release the target and exit. Returns what became of the target. */
export async function releaseTarget(
  client: DbgEngClient,
  disposition: Disposition,
  state: TargetState,
): Promise<string> {
  if (!client.host.alive) {
    await client.close();
    return state.kind === "failed" ? `The session had failed: ${state.cause}.` : ALREADY_ENDED;
  }
  const released = await client.release(disposition);
  if (released === undefined)
    return "The engine did not detach in order and was ended. A launched process ends with it; an attached one may be left suspended.";
  return released ? OUTCOMES[disposition] : ALREADY_ENDED;
}

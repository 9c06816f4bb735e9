import { orElse } from "../../../../base/errors.ts";
import { exitCodeText } from "../../../../base/numbers.ts";
import { contextRegister, cpuOf } from "../../../../formats/cpu.ts";
import type { ExceptionRecord } from "../../../../formats/windows-records.ts";
import type { Stop } from "../../../../target/model.ts";
import type { TargetListener } from "../../../../target/target.ts";
import { thrownTypes } from "../../../common/crash/windows/cpp-exception.ts";
import { readCountedText } from "../../../common/crash/windows/evidence.ts";
import { CODE } from "../../../common/crash/windows/exception-codes.ts";
import { typesRaised } from "../../inspect/fault/managed.ts";
import { evidenceOf } from "../../inspect/fault/stops.ts";
import type { LoadedModule } from "../../inspect/modules.ts";
import { processBlockOf } from "../../inspect/thread-block.ts";
import { BREAK_CODES, type DebugEvent, STATUS } from "../../protocol/addon.ts";
import type { LiveBreakpoints } from "./breakpoints.ts";
import type { LiveCalls } from "./call-tracing.ts";
import { runtimeIn } from "./dotnet/breakpoints.ts";
import type { EventAction } from "./execution.ts";
import type { HeapTracking } from "./heap/tracking.ts";
import { type Process, type Processes, programName } from "./processes.ts";
import { RuntimeWatch, type WatchParts } from "./runtime-watch.ts";

const MAX_COMMAND_BYTES = 8192;
const WOW64_BREAK = 0x4000001f;
/** Raised for the debugger's sake alone: a thread's name, and the closing of a bad handle. */
const NOTICES = [0x406d1388, 0xc0000008];
/** Meant to stop a debugger: NT_ASSERT, Application Verifier and Ctrl+C. */
const ASSERTIONS = [0xc0000420, 0xc0000421, 0x40010005];
const DOTNET_LIBRARY = /^(?:System\.Private\.CoreLib|mscorlib(?:\.ni)?)\.dll$/i;
/** .NET raises and handles these as it starts and as it loads types. */
const OF_DOTNET_ITSELF = [CODE.clrStarted, 0x02345678];
const IGNORE: EventAction = { status: STATUS.ignoreEvent };

/** The site of a step that runs to a return address. */
export const RETURN_SITE = -1;

export interface FilterParts {
  processes: Processes;
  breakpoints: LiveBreakpoints;
  calls: LiveCalls;
  heap: HeapTracking | undefined;
  listener: TargetListener;
  /** Makes the target read from this process. */
  focus(process: Process): void;
  /** Whether this arrival at the return site ends the step. */
  hasReturned(process: Process, thread: number): Promise<boolean>;
  /** .NET is throwing an exception, which may end a step elsewhere. */
  throwing(process: Process, thread: number): Promise<void>;
  surroundings: WatchParts["surroundings"];
}

/** Decides which of the engine's events are stops. */
export class EventFilter {
  exit: { code: number | undefined } | undefined;
  readonly runtime: RuntimeWatch;
  /** The last event was a stack overflow. */
  #overflowed = false;
  readonly #root: number;
  /** By thread: the exception that its last fault becomes. */
  readonly #faulted = new Map<number, string>();
  readonly #wow64Started = new Set<number>();
  readonly #withRuntime = new WeakSet<Process>();

  /** `awaitsWow64`: a 32-bit program on 64-bit Windows breaks a second time as it starts. */
  constructor(
    private readonly parts: FilterParts,
    root: Process,
    awaitsWow64: boolean,
  ) {
    this.#root = root.id;
    this.runtime = new RuntimeWatch({
      ...parts,
      firstChance: (...chance) => this.#firstChance(...chance),
      notified: (...notice) => this.#notified(...notice),
    });
    if (!awaitsWow64) this.#wow64Started.add(root.id);
  }

  async filter(event: DebugEvent, pauseRequested: boolean): Promise<EventAction> {
    const { processes, breakpoints } = this.parts;
    const known = processes.known(event.process);
    if (event.kind === "exit") {
      if (event.process === this.#root) this.#rootExited(event.code, known);
      else if (known)
        this.#report(`child process ${known.facts.pid} ${programName(known)} exited with ${exitCodeText(event.code)}`);
      if (known) breakpoints.unbind(known);
      processes.ended(event.process);
      return {};
    }
    if (!known) return this.#starting(event);
    known.view.forget();
    // Unless they are blocked they have ended, and their ids may be given out again.
    if (event.kind !== "blocked break-in") known.view.threads.breakInThreads.clear();
    this.#overflowed = event.kind === "exception" && event.record.code === CODE.stackOverflow;
    await breakpoints.checkRewrites(known, event.kind === "breakpoint" ? event.id : undefined);
    const action = await this.#actionFor(event, known);
    if (action.stop || !pauseRequested) return action;
    return { stop: { reason: "pause", thread: event.thread } };
  }

  #rootExited(code: number, root: Process | undefined): void {
    const diedOfOverflow = code === 0 && this.#overflowed && root?.view.debuggee.client.runtime.wine;
    if (diedOfOverflow) this.#report("The program ended after its stack overflowed. Wine gives no exit code for that.");
    this.exit = { code: diedOfOverflow ? undefined : code };
  }

  /** A child counts from its first break, when its modules are in place. */
  async #starting(event: DebugEvent): Promise<EventAction> {
    if (event.kind !== "exception" || !BREAK_CODES.includes(event.record.code)) return {};
    const child = await this.parts.processes.get(event.process);
    const { debuggee, threads } = child.view;
    const { commandLine } = await processBlockOf(debuggee, await threads.scopeOf(event.thread));
    const command = commandLine && (await readCountedText(evidenceOf(debuggee), commandLine, MAX_COMMAND_BYTES));
    this.#report(`child process ${child.facts.pid} started: ${command || programName(child)}`);
    await this.runtime.watch(child, debuggee.modules.all);
    await this.parts.breakpoints.bindIn(child, debuggee.modules.all);
    await this.parts.calls.bind(child);
    await this.parts.heap?.begin(child, event.thread);
    return IGNORE;
  }

  #report(text: string): void {
    this.parts.listener.output({ stream: "log", text: `${text}\n` });
  }

  async #actionFor(event: DebugEvent, process: Process): Promise<EventAction> {
    const { breakpoints, calls, processes } = this.parts;
    const { modules, space } = process.view.debuggee;
    switch (event.kind) {
      case "breakpoint":
        return this.#breakpoint(await breakpoints.hitBy(process, event.id, event.thread), process, event.thread);
      case "exception":
        return this.#exception(event, process);
      case "call":
        await calls.record(event);
        return event.isLast ? { stop: { reason: "trace", thread: event.thread } } : IGNORE;
      case "blocked break-in":
        process.view.threads.breakInThreads.add(event.thread);
        return {};
      case "load": {
        process.stale = true;
        if (calls.isOn) await calls.bind(await processes.get(process.id));
        if (breakpoints.followsModules || RuntimeWatch.follows(event.image)) {
          await processes.get(process.id);
          const loaded = [modules.at(space.fromEngine(event.base)) ?? []].flat();
          await this.runtime.watch(process, loaded);
          await breakpoints.bindIn(process, loaded);
          await this.#bindInRuntime(process, loaded[0]);
        }
        const stop = await this.#stopFor(breakpoints.forLoad(event.image), process, event.thread);
        const driver = stop && modules.at(space.fromEngine(event.base));
        return { stop: driver ? { ...stop, loaded: await process.view.kernel?.loaded(driver) } : stop };
      }
      case "unload": {
        const module = modules.at(space.fromEngine(event.base));
        if (module) {
          breakpoints.unbind(process, module);
          modules.drop(module);
        }
        await breakpoints.removeUnused(true);
        return {};
      }
      default:
        return {};
    }
  }

  async #breakpoint(ids: number[] | undefined, process: Process, thread: number): Promise<EventAction> {
    if (!ids) return {};
    const { breakpoints } = this.parts;
    let failure: Stop | undefined;
    for (const handler of breakpoints.handlersOf(ids)) failure = (await handler(process, thread)) ?? failure;
    await breakpoints.removeUnused(true);
    const stop =
      (await this.#stopFor(
        ids.filter((id) => id >= 0),
        process,
        thread,
      )) ?? failure;
    if (stop) return { stop };
    const returned = ids.includes(RETURN_SITE) && (await this.parts.hasReturned(process, thread));
    return returned ? { stop: { reason: "step", thread } } : IGNORE;
  }

  async #exception(event: DebugEvent & { kind: "exception" }, process: Process): Promise<EventAction> {
    const { record, firstChance, thread } = event;
    const isBreak = BREAK_CODES.includes(record.code);
    if (record.code === WOW64_BREAK && !this.#wow64Started.has(process.id)) {
      this.#wow64Started.add(process.id);
      return IGNORE;
    }
    if (record.code === CODE.clrStarted) return { status: STATUS.goHandled };
    if (record.code === CODE.clrNotification)
      return this.#notified(process, record).then(() => ({ status: STATUS.goHandled }));
    // A thread may have hit a breakpoint just before it was removed.
    if (isBreak && firstChance && (await this.parts.breakpoints.isLateHit(process, record.address))) return IGNORE;
    if (isBreak && (await noteBreakIn(process, thread))) return IGNORE;
    if (!firstChance || isBreak || ASSERTIONS.includes(record.code)) return { stop: { reason: "exception", thread } };
    if (await this.parts.heap?.faultAt(process, record)) return { stop: { reason: "exception", thread } };
    const types = () => thrownTypes(record, evidenceOf(process.view.debuggee));
    const stop = NOTICES.includes(record.code) ? undefined : await this.#firstChance(process, thread, record, types);
    if (stop) return { stop };
    // Too little stack is left to be sure of a second chance, and Wine gives none.
    if (record.code === CODE.stackOverflow) return { stop: { reason: "exception", thread } };
    return record.code === NOTICES[1] ? { status: STATUS.goHandled } : {};
  }

  /** .NET can be asked for notifications from the load after that of its library. Its compiler may come only after Main. */
  async #bindInRuntime(process: Process, loaded: LoadedModule | undefined): Promise<void> {
    const { breakpoints } = this.parts;
    const { all } = process.view.debuggee.modules;
    if (this.#withRuntime.has(process) || !breakpoints.followsModules) return;
    if (!all.some((module) => module !== loaded && DOTNET_LIBRARY.test(module.name)) || !(await runtimeIn(process)))
      return;
    this.#withRuntime.add(process);
    await breakpoints.bindManaged(process);
  }

  async #notified(process: Process, record: ExceptionRecord): Promise<void> {
    const { breakpoints, processes } = this.parts;
    const loaded = await breakpoints.managed.notified(await processes.get(process.id), record);
    if (loaded) await breakpoints.bindManaged(process, [loaded]);
  }

  async #firstChance(process: Process, thread: number, record: ExceptionRecord, cppTypes: () => Promise<string[]>) {
    const { code } = record;
    if (OF_DOTNET_ITSELF.includes(code)) return undefined;
    const isManaged = process.view.dotnet.isPresent;
    if (isManaged) await this.parts.throwing(await this.parts.processes.get(process.id), thread);
    const types = async () => {
      const reader = isManaged ? await (await this.parts.processes.get(process.id)).view.dotnet.reader() : undefined;
      return (reader && (await typesRaised(reader, thread, record))) ?? cppTypes();
    };
    const ids = await this.parts.breakpoints.forException(code, types);
    // Newer runtimes raise a fault in managed code a second time, as their own exception.
    const [type] = isManaged && ids.length > 0 ? await types() : [];
    const isRepeat = code === CODE.clr && type !== undefined && this.#faulted.get(thread) === type;
    if (type && code !== CODE.clr) this.#faulted.set(thread, type);
    else this.#faulted.delete(thread);
    const stop = await this.#stopFor(isRepeat ? [] : ids, process, thread);
    if (stop) return { ...stop, reason: "exception" as const };
    return (await this.runtime.isPanic(process, record)) ? { reason: "exception" as const, thread } : undefined;
  }

  async #stopFor(ids: number[], process: Process, thread: number): Promise<Stop | undefined> {
    if (ids.length === 0) return undefined;
    this.parts.focus(await this.parts.processes.get(process.id));
    const breakpoints = await this.parts.listener.reached(ids, thread);
    return breakpoints.length > 0 ? { reason: "breakpoint", thread, breakpoints } : undefined;
  }
}

/** Whether the system made this thread to stop the process for us. If so it is hidden from here on. */
export async function noteBreakIn({ view, facts }: Process, thread: number): Promise<boolean> {
  const { client, space } = view.debuggee;
  const own = await view.threads.scopeOf(thread);
  for (const machine of new Set([own.machine, facts.actualMachine])) {
    const frames = await client.call("walkStack", { scope: { ...own, machine }, limit: 3 }).catch(orElse([]));
    // The x86 walk passes over the caller of a function that has no frame.
    const caller = frames[0] && (await space.readPointer(contextRegister(cpuOf(machine), frames[0].context, "sp")));
    const addresses = [...frames.map(({ address }) => address), caller ?? 0n].map((address) => ({ address }));
    const names = await client.call("nameAddresses", { addresses });
    if (!names.some(({ name }) => /^ntdll\w*!DbgUiRemoteBreakin$/.test(name ?? ""))) continue;
    view.threads.breakInThreads.add(thread);
    return true;
  }
  return false;
}

// The debugger's own breakpoints in Windows and the C runtime, for failures that raise no exception.

import { win32 } from "node:path";
import { NO_WAIT } from "../../../../base/async.ts";
import { Logger } from "../../../../base/log.ts";
import { errorText } from "../../../../formats/status-names.ts";
import type { ExceptionRecord } from "../../../../formats/windows-records.ts";
import type { Stop } from "../../../../target/model.ts";
import type { TargetListener } from "../../../../target/target.ts";
import { describeGccObject, gccTypes, RUST_PANIC, thrownTypes } from "../../../common/crash/windows/cpp-exception.ts";
import { readText, readUnsigned } from "../../../common/crash/windows/evidence.ts";
import { CODE } from "../../../common/crash/windows/exception-codes.ts";
import { dialogFailure, type Failure, RUNTIME_DIALOG_TITLE } from "../../../common/crash/windows/runtime-failures.ts";
import { callAt } from "../../inspect/call-at.ts";
import { runtimeOf } from "../../inspect/dotnet/load.ts";
import { exportAddress } from "../../inspect/exports.ts";
import { assertionAt, failureOnStack } from "../../inspect/fault/runtime.ts";
import { evidenceOf, type RaisedException } from "../../inspect/fault/stops.ts";
import { unrecordedCrash } from "../../inspect/fault/unrecorded.ts";
import type { LoadedModule } from "../../inspect/modules.ts";
import { threadBlockOf } from "../../inspect/thread-block.ts";
import type { InternalHandler, LiveBreakpoints } from "./breakpoints.ts";
import { resultRegister, returnAtOnce } from "./calls.ts";
import { NO_FILE, type Surroundings, whyNotLoadable } from "./missing-libraries.ts";
import type { Process } from "./processes.ts";
import { debuggerBranch, takeFirstChance } from "./wine-exceptions.ts";

const C_RUNTIME = /^(?:ucrtbased?|msvcrt|msvcr\d+d?)\.dll$/i;
const WATCHED = /^(?:ucrtbased?|msvcrt|msvcr\d+d?|user32|(?:core)?clr)\.dll$/i;
const DOTNET_PART = /^(?:(?:core)?clr|hostfxr|hostpolicy)\.dll$/i;
const IGNORE_BUTTON = 5n;
const MAX_DIALOG_BYTES = 8192;
/** LOAD_LIBRARY_AS_DATAFILE and its like. */
const NOT_AS_CODE = 0x62n;
/** A program that probes for a plug-in may do so for ever. */
const MAX_FAILED_LOADS = 20;

const log = new Logger("dbgeng");

export interface WatchParts {
  breakpoints: LiveBreakpoints;
  listener: TargetListener;
  /** Only for a program that was launched. */
  surroundings: Omit<Surroundings, "program"> | undefined;
  /** The stop for a first chance, if an exception breakpoint wants it. */
  firstChance(
    process: Process,
    thread: number,
    record: ExceptionRecord,
    types: () => Promise<string[]>,
  ): Promise<Stop | undefined>;
  /** Takes one of .NET's notifications. */
  notified(process: Process, record: ExceptionRecord): Promise<void>;
}

export class RuntimeWatch {
  /** The exception of the last stop that it gave, if that was for one. */
  raised: RaisedException | undefined;
  /** By thread: the call that was reported as a failure, while it has not returned. What it calls is no news. */
  readonly #failing = new Map<number, { sp: bigint; returnTo: bigint }>();
  readonly #failedLoads = new Set<string>();
  /** By the record of a thrown type, as a C++ program may throw it very often. */
  readonly #panics = new Map<string, boolean>();
  readonly #watchesThrows = new WeakSet<LoadedModule>();

  constructor(private readonly parts: WatchParts) {}

  /** Whether this DLL needs `watch` when it loads. */
  static follows(path: string): boolean {
    return WATCHED.test(win32.basename(path));
  }

  /** A breakpoint that cannot be set costs only its own diagnosis. */
  async watch(process: Process, modules: readonly LoadedModule[]): Promise<void> {
    const { breakpoints, surroundings } = this.parts;
    const add = async (address: bigint | undefined, handler: InternalHandler) =>
      address && breakpoints.addInternal(process, address, handler).catch(log.ignored("A breakpoint in the runtime"));
    for (const module of modules) {
      const at = (name: string) => exportAddress(process.view.debuggee, module, name);
      const name = module.name.toLowerCase();
      if (C_RUNTIME.test(name)) {
        await add(await at("abort"), (...hit) => this.#abort(...hit));
        await add(await at("_wassert"), (...hit) => this.#assertion(...hit, "utf16le"));
        if (name === "msvcrt.dll") await add(await at("_assert"), (...hit) => this.#assertion(...hit, "utf8"));
      } else if (name === "user32.dll") await add(await at("MessageBoxW"), (...hit) => this.#dialog(...hit));
      else if (module === runtimeOf(process.view.debuggee))
        await add(await terminateEntry(process), (...hit) => this.#terminate(...hit));
      else if (name === "ntdll.dll")
        await add(await debuggerBranch(process.view, module), (...hit) => this.#raise(...hit));
      else if (name === "kernelbase.dll" && surroundings)
        await add(await at("LoadLibraryExW"), (...hit) => this.#load(...hit));
    }
  }

  /** On x86, GCC's exceptions are none of Windows', so their first chance is at the function that throws. */
  async watchGccThrows(process: Process): Promise<void> {
    const { client, machine, modules, space } = process.view.debuggee;
    for (const module of machine.name === "x86" ? modules.all : []) {
      if (module.system || this.#watchesThrows.has(module)) continue;
      this.#watchesThrows.add(module);
      const [symbol] = module.found?.pdb
        ? await client.call("findSymbol", { name: `${module.alias}!*_cxa_throw` })
        : [];
      const address = symbol
        ? space.fromEngine(symbol.address)
        : await exportAddress(process.view.debuggee, module, "__cxa_throw");
      if (address) await this.parts.breakpoints.addInternal(process, address, (...hit) => this.#gccThrow(...hit));
    }
  }

  /** A Rust panic is a stop although it is always caught, since by then its frames are gone. */
  async isPanic({ id, view }: Process, record: ExceptionRecord): Promise<boolean> {
    if (record.code !== CODE.msvcThrow) return false;
    const key = `${id} ${view.debuggee.modules.generation} ${record.parameters[2]}`;
    const isPanic =
      this.#panics.get(key) ?? (await thrownTypes(record, evidenceOf(view.debuggee))).includes(RUST_PANIC);
    this.#panics.set(key, isPanic);
    return isPanic;
  }

  async #raise(process: Process, thread: number): Promise<Stop | undefined> {
    const { view } = process;
    const evidence = evidenceOf(view.debuggee);
    const raised = await takeFirstChance(view, thread);
    if (!raised?.context) return undefined;
    const { record, context } = raised;
    if (record.code === CODE.clrNotification) return void (await this.parts.notified(process, record));
    // A step may end in a catch block.
    const isWanted = this.parts.breakpoints.watchesExceptions || record.code === CODE.clr;
    if (!isWanted && !(await this.isPanic(process, record))) return undefined;
    view.stacks.startAtFault(thread, context);
    const stop = await this.parts.firstChance(process, thread, record, () => thrownTypes(record, evidence));
    if (stop) this.raised = raised;
    return stop;
  }

  /** .NET ends its process in this way, and raises nothing, for FailFast and for a fault in native code. */
  async #terminate({ view }: Process, thread: number): Promise<Stop | undefined> {
    const { returnTo } = await callAt(view, thread);
    if (view.debuggee.modules.at(returnTo) !== runtimeOf(view.debuggee)) return undefined;
    return unrecordedCrash(view, NO_WAIT, [thread]);
  }

  async #gccThrow(process: Process, thread: number): Promise<Stop | undefined> {
    const evidence = evidenceOf(process.view.debuggee);
    const [object = 0n, typeInfo = 0n] = (await callAt(process.view, thread)).args;
    const types = async () => (await gccTypes(typeInfo, evidence)).map(({ name }) => name);
    const stop = await this.parts.firstChance(
      process,
      thread,
      { code: CODE.gccThrow, address: 0n, parameters: [] },
      types,
    );
    const thrown = stop && (await describeGccObject(object, typeInfo, evidence));
    return stop && { ...stop, crash: thrown && { ...thrown, code: "throw", caught: true } };
  }

  async #abort(process: Process, thread: number): Promise<Stop | undefined> {
    if (await this.#isReported(process, thread, true)) return undefined;
    const found = await failureOnStack(process.view, thread, evidenceOf(process.view.debuggee));
    return {
      ...stopFor(thread, found?.failure ?? { code: "abort", summary: "abort() was called", details: [] }),
      frame: found?.frame,
    };
  }

  async #assertion(process: Process, thread: number, encoding: "utf8" | "utf16le"): Promise<Stop | undefined> {
    if (await this.#isReported(process, thread, true)) return undefined;
    return stopFor(thread, await assertionAt(process.view, thread, evidenceOf(process.view.debuggee), encoding));
  }

  /** The dialog is never shown: it is answered with Ignore, and the program stops just after it. */
  async #dialog(process: Process, thread: number): Promise<Stop | undefined> {
    const { view } = process;
    const [, text = 0n, title] = (await callAt(view, thread)).args;
    if (!RUNTIME_DIALOG_TITLE.test((await readText(evidenceOf(view.debuggee), title, "utf16le")) ?? ""))
      return undefined;
    const [message = ""] = Buffer.from(await view.debuggee.space.read(text, MAX_DIALOG_BYTES))
      .toString("utf16le")
      .split("\0");
    const isReported = await this.#isReported(process, thread, false);
    await returnAtOnce(view, thread, 4, IGNORE_BUTTON);
    return isReported ? undefined : stopFor(thread, dialogFailure(message));
  }

  async #isReported({ view }: Process, thread: number, remember: boolean): Promise<boolean> {
    const [call, outer] = [await callAt(view, thread), this.#failing.get(thread)];
    if (outer && call.sp < outer.sp && (await view.debuggee.space.readPointer(outer.sp)) === outer.returnTo)
      return true;
    if (remember) this.#failing.set(thread, call);
    return false;
  }

  async #load(process: Process, thread: number): Promise<undefined> {
    const { debuggee } = process.view;
    const {
      args: [name, , flags = 0n],
      sp,
      returnTo,
    } = await callAt(process.view, thread);
    const library = await readText(evidenceOf(debuggee), name, "utf16le");
    // .NET tries many places for each library.
    const isQuiet =
      !library ||
      DOTNET_PART.test(debuggee.modules.at(returnTo)?.name ?? "") ||
      NO_FILE.test(library) ||
      this.#failedLoads.has(library);
    if (isQuiet || flags & NOT_AS_CODE || this.#failedLoads.size >= MAX_FAILED_LOADS) return undefined;
    const id = await this.parts.breakpoints.addInternal(process, returnTo, async ({ view }, returning) => {
      const place = { thread, frame: 0 };
      const [now, result] =
        returning === thread
          ? await view.registers.read(place, [debuggee.machine.pointers.sp, resultRegister(view)])
          : [];
      if (!now?.value || now.value <= sp - BigInt(debuggee.machine.context.lr !== undefined)) return undefined;
      this.parts.breakpoints.remove(id);
      if (result?.value === 0n) await this.#explainLoad(process, thread, library);
      return undefined;
    });
    return undefined;
  }

  async #explainLoad({ view }: Process, thread: number, library: string): Promise<void> {
    const { debuggee } = view;
    const { frames } = await view.stacks.read(thread, 4, NO_WAIT);
    // Windows probes for optional parts of itself.
    if (
      frames.find(({ module }) => !/^kernel(?:base|32)\.dll$/i.test(module ?? ""))?.system &&
      win32.dirname(library) === "."
    )
      return;
    this.#failedLoads.add(library);
    const { lastError } = await threadBlockOf(debuggee, await view.threads.scopeOf(thread));
    const error = await errorText(Number((await readUnsigned(evidenceOf(debuggee), lastError, 4)) ?? 0n));
    const program = debuggee.modules.all.find(({ name }) => /\.exe$/i.test(name))?.path ?? "";
    const { cwd, path } = this.parts.surroundings ?? {};
    const reasons = await whyNotLoadable(debuggee.client, { program, cwd, path }, library).catch(() => []);
    this.parts.listener.output({
      stream: "log",
      text: `${[`LoadLibrary of ${library} failed: ${error}`, ...reasons].join("\n")}\n`,
    });
  }
}

async function terminateEntry({ view: { debuggee } }: Process): Promise<bigint | undefined> {
  const module = debuggee.modules.all.find(({ name }) => name.toLowerCase() === "kernelbase.dll");
  return module && exportAddress(debuggee, module, "TerminateProcess");
}

function stopFor(thread: number, crash: Failure): Stop {
  return { reason: "exception", thread, crash };
}

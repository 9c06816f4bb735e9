// The methods of the addon in native/, with their arguments and results. Paths are Windows paths, and a 32-bit
// target's addresses are sign-extended.
import type { ExceptionRecord, MemoryInfo } from "../../../formats/windows-records.ts";
import type { Disposition, KernelObject, Output, ProcessEntry } from "../../../target/model.ts";
import type { Bugcheck } from "../../common/crash/windows/evidence.ts";
import type { CallHit, CallMethods } from "./calls.ts";
import type { DotNetMethods } from "./dotnet.ts";
import type { Connection } from "./kernel-connection.ts";

/** Where a call looks. `process` and `thread` are the engine's own ids; `context` and `frame` come from a walk. */
export interface Scope {
  process: number;
  thread: number;
  machine: number;
  context?: Uint8Array;
  frame?: Uint8Array;
}

export interface Library {
  name: string;
  path: string;
  version?: string;
}

export interface TargetFacts {
  kernel: boolean;
  qualifier: number;
  actualMachine: number;
  machine: number;
  version: [major: number, minor: number, build: number];
  pid: number;
}

export interface EngineThread {
  process: number;
  thread: number;
  systemId: number;
  name?: string;
  hadEvent: boolean;
}

export interface EngineFrame {
  address: bigint;
  stackPointer: bigint;
  inlineContext: number;
  inlined: boolean;
  frame: Uint8Array;
  context: Uint8Array;
}

export const SYMBOL_TYPE = { none: 0, exports: 4, deferred: 5 } as const;

export interface EngineModule {
  base: bigint;
  size: number;
  timestamp: number;
  symbolType: number;
  /** The name that stands before `!` in commands. */
  alias?: string;
  image?: string;
}

export interface AddressName {
  /** `module!function`, or the module alone. */
  name?: string;
  displacement: bigint;
  file?: string;
  line: number;
  symbolType: number;
  /** Only where there is no line: the function's offset in it, by its unwind data. */
  functionStart?: number;
}

export interface TypeRef {
  module: bigint;
  type: number;
}

export interface EngineMember {
  name?: string;
  type?: number;
  isBase: boolean;
  isVirtual: boolean;
  /** Absent for static members and constants. */
  offset?: number;
  firstBit?: number;
  bits?: number;
  constant?: bigint;
}

export interface EngineType {
  /** Absent for a type that the engine made up for an expression. */
  tag?: number;
  name?: string;
  size: number;
  baseType?: number;
  inner?: number;
  count?: number;
  isReference?: boolean;
  /** Of a struct, without its bases. */
  traits?: { hasVirtualTable: boolean; hasDestructor: boolean };
  members: EngineMember[];
}

/** A local is in memory, in a register (`bytes`), or known only by the engine's text for it. */
export interface EngineLocal extends TypeRef {
  name?: string;
  isArgument: boolean;
  isLocal: boolean;
  address?: bigint;
  bytes?: Uint8Array;
  register?: string;
  text?: string;
}

export interface ResultType extends TypeRef {
  size: number;
  /** A pointer type that no PDB holds. `target` is absent where the pointer leads nowhere. */
  isMadeUpPointer?: boolean;
  target?: ResultType;
}

export interface Evaluation extends ResultType {
  address?: bigint;
  bytes: Uint8Array;
}

export interface CommandOutcome {
  hresult: number;
  output: string;
  overflowed: boolean;
  prompted: boolean;
  status: number;
}

/** DEBUG_STATUS_* */
export const STATUS = {
  noChange: 0,
  go: 1,
  goHandled: 2,
  goNotHandled: 3,
  stepOver: 4,
  stepInto: 5,
  break: 6,
  noDebuggee: 7,
  ignoreEvent: 9,
} as const;

/** A breakpoint instruction. The second is that of 32-bit code on a 64-bit system. */
export const BREAK_CODES = [0x80000003, 0x4000001f];
export const INT3 = 0xcc;
/** The event that the engine makes up for a noninvasive attach. */
export const WAKE_CODE = 0x80000007;

export function isRunningStatus(status: number): boolean {
  return status !== STATUS.break && status !== STATUS.noDebuggee;
}

export interface ExceptionEvent {
  record: ExceptionRecord;
  firstChance: boolean;
}

/** The target is halted until this is answered. `thread` is the system's id, `process` the engine's. */
export type DebugEvent = { process: number; thread: number } & (
  | { kind: "breakpoint"; id: number }
  | ({ kind: "exception" } & ExceptionEvent)
  | { kind: "start" | "load"; base: bigint; image: string }
  | { kind: "unload"; base: bigint }
  | { kind: "exit"; code: number }
  | ({ kind: "call" } & CallHit)
  /** A break-in's thread has started while the loader lock is held. */
  | { kind: "blocked break-in" }
);

/** A `HitFilter` in the engine's own C++. A test is true unless its first `size` bytes are zero. */
export interface HostFilter {
  site: number;
  condition?: { expression: string; size: number };
  haltWhen?: { expression: string; size: number };
  expressions: string[];
  budget: number;
}

/** A hit that a filter passed over. */
export type PassedEvent = { kind: "passed"; site: number; breakpoint: string; values: Uint8Array[] };

/** What the target runs on from without an answer. */
export type Notice = PassedEvent | ({ kind: "recorded" } & CallHit);

export type HostEvent = DebugEvent | Notice | { kind: "resumed" } | ({ kind: "output" } & Output);

/** Of the types of `LastEvent`. The engine stops at one only for a blocked break-in. */
export const CREATE_THREAD_EVENT = 4;
export const EXIT_PROCESS_EVENT = 0x20;

export interface LastEvent extends Partial<ExceptionEvent> {
  status: number;
  /** DEBUG_EVENT_* */
  type: number;
  process: number;
  /** The engine's current frame. */
  frame: number;
}

export interface Launch {
  commandLine: string;
  folder: string;
  /** Added to the host's own. */
  variables: Record<string, string>;
  children: boolean;
  needsConsole: boolean;
  /** Of its output. */
  encoding: string;
}

export interface KernelAttach {
  connection: Connection;
  /** How long the kernel may leave a request unanswered before the link counts as lost. */
  timeoutMs: number;
}

export interface HostCall {
  method: string;
  args: object;
}
export type AnsweredCall = HostCall & { result?: unknown };

/** What the host does in JavaScript. */
export interface HostMethods {
  /** Loads the addon, and the engine from `folder`. */
  start(args: { addon: string; folder: string }): undefined;
  /** From here on calls go to that debug server, and `release` only disconnects and says whether the target runs. */
  joinServer(args: { connection: string }): undefined;
  launchProgram(args: Launch): undefined;
  /** From here on the host exits if the link is lost. */
  connectKernel(args: KernelAttach): undefined;
  isRunning(args: { pid: number }): boolean;
  environment(args: object): { systemRoot: string; path: string };
  writeInput(args: { text: string; close: boolean }): undefined;
  /** `wait`, and then the calls, up to the first that fails. */
  waitAndRead(args: { calls: HostCall[] }): ReturnType<Methods["wait"]> & { answers: AnsweredCall[] };
  /** Asks for an event until one is answered without `breakIn`, or the wait ends. */
  breakIn(args: object): undefined;
  answer(args: { status: number; breakIn: boolean }): undefined;
  /** `breakpoint` is the process and the id, with a comma between. */
  setFilter(args: { breakpoint: string; filter: HostFilter; passes: number }): undefined;
  clearFilters(args: object): undefined;
  /** What to do with the target if the channel closes. */
  onAbandon(args: { disposition: Disposition }): undefined;
  /** Returns false if the target had ended by itself. */
  release(args: { disposition: Disposition }): boolean;
}

export interface Methods extends HostMethods, RemoteMethods, DotNetMethods, CallMethods {
  goLive(args: object): undefined;
  launch(args: Launch & { pipes: string[]; environment: string }): undefined;
  /** `server` comes from `connectProcessServer`. */
  attach(args: { pid: number; noninvasive: boolean; server?: bigint }): undefined;
  /** Without `connection`, to the local kernel. */
  attachKernel(args: { connection?: string }): undefined;
  surviveHost(args: object): undefined;
  confineChildren(args: object): undefined;
  freeChildren(args: object): undefined;
  flushOutput(args: object): undefined;
  processes(args: object): number[];
  setStatus(args: { status: number; byLine: boolean; scope?: Scope }): undefined;
  wait(args: object): { hresult: number; output: string };
  lastEvent(args: object): LastEvent;
  threadContext(args: { scope: Scope }): Uint8Array;
  threadBlock(args: { scope: Scope }): bigint;
  memoryRegions(args: { first: bigint; last: bigint }): MemoryInfo[];
  saveDump(args: { scope: Scope; path: string; full: boolean; kernel: boolean }): undefined;
  writeRegister(args: { scope: Scope; name: string; bytes: Uint8Array }): undefined;
  writeLocal(args: { scope: Scope; name: string; value: string }): undefined;
  libraries(args: object): Library[];
  warmUp(args: object): undefined;
  /** The engine can open no share or device, such as a pipe or a serial port, unless it was named here. */
  permitPaths(args: { paths: string[] }): undefined;
  openDump(args: { path: string }): undefined;
  endSession(args: { flags: number }): undefined;
  describeTarget(args: object): TargetFacts;
  storedException(args: object): { thread: number; record: ExceptionRecord; context: Uint8Array } | undefined;
  bugcheck(args: object): Bugcheck | undefined;
  selectScope(args: { scope: Scope }): undefined;
  /** Only `asTyped`, which is for a command that has the effect `host`, expands aliases and loads the DLLs it names. */
  execute(args: { command: string; limit: number; scope?: Scope; asTyped?: boolean }): CommandOutcome;
  disassemble(args: {
    scope: Scope;
    address: bigint;
    count: number;
  }): { address: bigint; bytes: Uint8Array; text: string }[];
  trapContext(args: { scope: Scope; address: bigint }): Uint8Array | undefined;
  walkStack(args: { scope: Scope; limit: number; from?: Uint8Array }): EngineFrame[];
  threads(args: object): EngineThread[];
  readMemory(args: { address: bigint; size: number; physical: boolean }): Uint8Array;
  writeMemory(args: { address: bigint; bytes: Uint8Array; physical: boolean }): number;
  searchMemory(args: { pattern: Uint8Array; first: bigint; last: bigint; limit: number }): bigint[];
  readRegisters(args: { scope: Scope; names: string[] }): { name: string; bytes?: Uint8Array }[];
  modules(args: { local?: boolean }): EngineModule[];
  setSearchPath(args: { path: string }): undefined;
  reload(args: { arguments: string }): undefined;
  nameAddresses(args: { addresses: { address: bigint; inlineContext?: number }[] }): AddressName[];
  findSymbol(args: { name: string }): { address: bigint; size: number; tag: number; name?: string }[];
  /** `*` in the name is a wildcard. */
  findType(args: { module: bigint; name: string }): number | undefined;
  /** Of the function or variable there. */
  typeAt(args: { address: bigint }): TypeRef | undefined;
  /** These five ask the host's own Windows, and not the target. */
  listHandles(args: { pid: number }): { value: bigint; access: number }[];
  threadTimes(args: { threads: number[] }): (number | undefined)[];
  describeHandle(args: { pid: number; handle: bigint }): KernelObject | undefined;
  windowOwner(args: { window: bigint }): { thread: number; pid: number } | undefined;
  systemProcesses(args: object): ProcessEntry[];
  describeType(args: { module: bigint; id: number }): EngineType;
  locals(args: { scope: Scope }): EngineLocal[];
  /** Without `scope`, in the thread of the event. */
  evaluate(args: { scope?: Scope; expression: string; repeatable: boolean }): Evaluation;
  /** What a command of our own, which only reads, prints. */
  consult(args: { command: string; limit: number }): string;
  addBreakpoint(args: { address: bigint; size?: number; onRead: boolean; onExecute?: boolean }): number;
  removeBreakpoint(args: { id: number }): undefined;
  findLine(args: { file: string; line: number; flags: number }): { address: bigint; size: number; line: number }[];
}

export interface ServerState {
  status: number;
  /** Goes up whenever anyone resumes the target. */
  resumes: number;
  /** Goes up whenever memory, registers or symbols change. */
  changes: number;
  /** The person pressed Ctrl+Break while the target was stopped, perhaps only for our sake. */
  interrupted: boolean;
  exitCode?: number;
}

export interface SymbolRow {
  index: number;
  name?: string;
  type?: string;
  text?: string;
  address?: bigint;
  hasChildren: boolean;
  isArgument: boolean;
}

/** Without `expression`, the frame's locals. `path` has the indexes of the rows to open on the way down. */
export interface RowSource {
  scope: Scope;
  expression?: string;
  path: number[];
}

/** For debug servers and process servers. */
interface RemoteMethods {
  pollServer(args: object): ServerState;
  interruptServer(args: object): undefined;
  /** `scope` and `byLine` are for a step. */
  resumeServer(args: { status: number; scope?: Scope; byLine?: boolean }): undefined;
  /** Whether the stop is for a break-in of ours, which counts once, or a late hit of a breakpoint that we removed. */
  ownBreak(args: object): boolean;
  /** Disconnecting leaves a reported stop in place, and resumes from a halt that was only for our own work. */
  stopShown(args: object): undefined;
  lastBreakpoint(args: object): number | undefined;
  addRemoteBreakpoint(args: { address: bigint; size?: number; onRead?: boolean }): {
    id: number;
    own: boolean;
    enabled: boolean;
  };
  /** Leaves the person's breakpoints alone. */
  removeRemoteBreakpoint(args: { id: number }): undefined;
  /** Removes our breakpoints and disconnects. Returns whether the target is running. */
  leaveServer(args: object): boolean;
  symbolRows(args: RowSource & { offset: number; count: number }): { rows: SymbolRow[]; total: number };
  connectProcessServer(args: { connection: string }): bigint;
}

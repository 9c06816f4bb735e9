// The data that every engine speaks in. Unless a field says otherwise, its text comes from the target and is untrusted.

import type { FrameMethod } from "../symbols/unwind/cursor.ts";

export interface SourcePosition {
  /** As the target's symbols name it, which may be a path on another machine. */
  file: string;
  line: number;
}

export interface Thread {
  /** The operating system's id where there is one; in a kernel, the processor's number. */
  id: number;
  name?: string;
  /** The operating system's id, where `id` is the debugger's own number. */
  systemId?: number;
  /** What a dump records beyond its stack. `started` is in ISO 8601 and UTC, and `entry` a module and offset. */
  record?: { started?: string; cpuMs?: number; entry?: string; suspended?: boolean };
}

/** A frame of a thread. Frame 0 is the innermost. */
export interface FrameRef {
  thread: number;
  frame: number;
}

export interface Frame {
  /** Only a name that the symbols vouch for. */
  function?: string;
  /** The module's file name, such as `app.exe`. */
  module?: string;
  /** The instruction pointer, or the return address in a caller. */
  address?: bigint;
  /** `address` less the module's base. */
  moduleOffset?: number;
  /** For a function with no name: its own offset in the module, where unwind data gives that. */
  functionOffset?: number;
  source?: SourcePosition;
  /** Where a stack mixes runtimes, the one that runs this frame, such as `.NET`. Absent for the target's main one. */
  runtime?: string;
  /** Its code was compiled at run time, and lies in no module. */
  jit?: boolean;
  inlined?: boolean;
  /** It is not on the stack, but awaits or scheduled what is. */
  async?: boolean;
  /** System or runtime code, not the user's own. */
  system?: boolean;
  /** A language's or a test runner's own machinery. A run of these is shown as one row. */
  collapsible?: boolean;
  /** Why `source` may mislead, in our own words. */
  caveat?: string;
  /** Absent for a frame that the engine unwound and that rests on no guess. */
  method?: FrameMethod;
  /** It may not be a caller at all: it was guessed, or reached from a frame that was. */
  guess?: boolean;
  /** It is a guess, and less likely true than false. */
  doubtful?: boolean;
}

export interface Stack {
  frames: Frame[];
  /** There are more frames than were asked for. */
  truncated: boolean;
  /** How many there are in all, where the engine knows that without reading them. */
  total?: number;
  /** The engine reads no more than these, though more were asked for. */
  atLimit?: boolean;
  /** The one step that would turn its guesses into the true frames, in our own words. */
  remedy?: string;
  /** Symbols for it were still being downloaded at the deadline. */
  awaitsSymbols?: boolean;
  /** An interpreter's thread that is inside a call below its innermost frame, and did not come back to be stopped. */
  inNativeCall?: boolean;
}

export interface Variable {
  name: string;
  /** One line: the value, a short preview of its children, or why it cannot be read. */
  value: string;
  type?: string;
  /** Present when the value has children. It means something to the target alone, until that next runs. */
  handle?: number;
}

export interface VariablePage {
  variables: Variable[];
  total: number;
  /** The debugger stopped counting at `total`. */
  mayHaveMore?: boolean;
}

export interface Module {
  name: string;
  path?: string;
  base?: bigint;
  size?: number;
  version?: string;
  /** An ELF file's build id or a Mach-O file's UUID. */
  buildId?: string;
  /** `deferred`: nothing has needed them yet, so nobody has looked. */
  symbols: "loaded" | "exports" | "none" | "deferred";
  /** What was found, where it was sought and why a file was rejected, a line each. */
  notes: string[];
  /** How to get its symbols, in our own words. */
  advice?: string;
}

/** A range of mapped memory. */
export interface MemoryRegion {
  base: bigint;
  size: bigint;
  readable: boolean;
  /** Such as `r-x`, `rw- guard` or `reserved`. */
  protection?: string;
  /** Such as `image`, `private` or `stack of thread 12`. */
  use?: string;
  /** The file that is mapped. */
  name?: string;
}

/** A kernel's module, or one that it has unloaded. */
export interface Driver {
  name: string;
  path?: string;
  base: bigint;
  size: number;
  /** The day on which it was linked. Windows' own have a hash in that place. */
  date?: string;
  /** It does not come with Windows, as far as its name and time stamp tell. */
  thirdParty: boolean;
  unloaded?: boolean;
}

/** What a handle leads to. */
export interface KernelObject {
  type?: string;
  name?: string;
  /** The thread that it is, or the one that owns a mutex. */
  thread?: number;
  /** The process that it is, or the one that has `thread`. */
  pid?: number;
}

export interface Handle extends KernelObject {
  value: bigint;
  access?: number;
}

export interface ProcessEntry {
  pid: number;
  parent?: number;
  name: string;
  path?: string;
  command?: string;
  /** The engine that knows it by this id, where the operating system does not. */
  engine?: string;
}

export interface Register {
  name: string;
  /** Undefined where it is not known for the frame. */
  value: bigint | undefined;
  bits: number;
}

export interface Instruction {
  address: bigint;
  bytes: string;
  text: string;
  /** Such as `app!main+0x1c`. */
  symbol?: string;
  source?: SourcePosition;
}

/** Why a target went wrong, decoded. */
export interface Crash {
  /** What happened, in words: "Write to address 0x45, which is not mapped". */
  summary: string;
  /** Such as `0xc0000005`, `bugcheck 0xe2` or `SIGSEGV`. */
  code: string;
  /** Such as `ACCESS_VIOLATION`. */
  name?: string;
  /** The faulting instruction, as module+offset or a bare address. */
  location?: string;
  /** Decoded parameters and further evidence. */
  details: { label: string; value: string }[];
  /** It has only been thrown, and the program may yet handle it. */
  caught?: boolean;
  /**
   * What the crash itself blames, such as a driver or an assertion's line; empty for a bugcheck that blames nothing.
   * Crashes that have it are grouped by it, and not by frames.
   */
  culprit?: string;
  /** A managed exception's type, and the frames from its first throw outwards. Grouping takes them before the code and the stack. */
  thrown?: { type: string; frames: Frame[] };
}

export type StopReason =
  | "entry"
  | "attach"
  | "breakpoint"
  /** A hypervisor's event. */
  | "hook"
  /** A trace of calls has reached its limit. */
  | "trace"
  | "step"
  | "pause"
  | "exception"
  | "bugcheck"
  /** Its crash has the assertion's message, and the details `test`, `expected` and `actual` where they are known. */
  | "test failure"
  /** A dump that records no crash. */
  | "dump"
  /** It has stopped, and `trouble` says why the cause could not be read. */
  | "unknown";

export interface Stop {
  reason: StopReason;
  thread: number;
  /** The frame to show, where that is not the first of the user's own. */
  frame?: number;
  /** The ids of the breakpoints that caused it. */
  breakpoints?: number[];
  /** The id of the hook that caused it. */
  hook?: number;
  /** The driver whose load caused it. `entry` is its entry point's offset. */
  loaded?: { name: string; base: bigint; size: number; entry?: number };
  crash?: Crash;
  /** Untrusted. */
  trouble?: string;
  /** After a step out: what the function returned, named after it. */
  returned?: Variable;
  /** At a pause in a test run: the test that is under way. */
  test?: string;
  /** Which process it is in, where a target has several. */
  process?: string;
}

export type TargetState =
  | { kind: "stopped"; stop: Stop }
  | { kind: "running" }
  /** `advice` says what would end the wait, in our own words. */
  | { kind: "waiting"; advice?: string }
  /** The debugger has lost track of whether it runs. `cause` is in our own words. */
  | { kind: "unknown"; cause: string }
  /** Undefined where the debugger is not told the code. */
  | { kind: "exited"; code: number | undefined }
  /** `cause` is in our own words. */
  | { kind: "failed"; cause: string };

export interface Output {
  stream: "stdout" | "stderr" | "debug" | "log";
  /** Any fragment: it need not end a line. */
  text: string;
}

export type Location =
  | { kind: "line"; file: string; line: number }
  | { kind: "function"; name: string; module?: string }
  /** So many bytes from a function's entry or, if `name` alone is a module's, from that module's base. */
  | { kind: "offset"; name: string; module?: string; offset: bigint }
  | { kind: "address"; address: bigint };

/** A location that only symbols can place. */
export type NamedLocation = Location & { kind: "line" | "function" };

/** Where a target should stop. Conditions, hit counts and logpoints are the session's work, the same on every engine. */
export type BreakpointSite =
  /** `hardware`: the processor watches the address, and the code is left as it is. */
  | { kind: "code"; location: Location; hardware?: boolean }
  | { kind: "data"; expression: string; access: "write" | "readwrite"; size?: number; place: FrameRef }
  /** `match` is a code or a name; without it, every exception. */
  | { kind: "exception"; match?: string }
  /** `match` is a module's name, with `*` as a wildcard; without it, every module. */
  | { kind: "load"; match?: string };

export type Binding =
  /** `where` says what it bound to, such as `total order.c:9`. `read` gives the value that a data breakpoint watches. */
  | { bound: true; where: string; read?(): Promise<string> }
  /** `armed`: the debugger knows of no such code yet, but stops there all the same if it runs. */
  | { bound: false; why: string; armed?: boolean };

export const STEP_KINDS = ["over", "into", "out", "instruction", "back", "restart_frame"] as const;
export type StepKind = (typeof STEP_KINDS)[number];

export const DISPOSITIONS = ["resume", "suspend", "terminate"] as const;
/** What becomes of a live target when its session ends. */
export type Disposition = (typeof DISPOSITIONS)[number];

/** How many values with children are remembered. A dump never runs, so nothing else would empty its tables. */
export const MAX_HANDLES = 100_000;

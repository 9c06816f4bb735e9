// What the contract suite must be told about an engine. Everything that depends on a language or a program is here.
import type { CapabilityName } from "../../src/target/capabilities.ts";
import type { ServerOptions, TestServer } from "../support/client.ts";

export interface Subject {
  name: string;
  server?: ServerOptions;
  /** Those of this target. The tools of any other must answer UNSUPPORTED. */
  capabilities: readonly CapabilityName[];
}

/** A value as it is shown, without its ref. */
export type Shown = string | RegExp;

export interface Line {
  function: string;
  /** The source file's local path. */
  file: string;
  line: number;
}

export type ExpectedFrame = (Line | { function: string }) & { locals?: Record<string, Shown> };

export interface InFrame {
  frame: number;
  expression: string;
}

/** A stopped target. A part that is left out is skipped. */
export interface StoppedDescription extends Subject {
  open(): Promise<{ tool: string; args: Record<string, unknown> }>;
  reason: string;
  /** Each matches a line of the opening call's answer. */
  triage: RegExp[];
  /** The stopped thread's innermost frames. */
  frames: [ExpectedFrame, ...ExpectedFrame[]];
  /** The runtime's own frames lie above `frames`. Frame numbers here then count from the first of `frames`. */
  belowRuntime?: boolean;
  /** Its disassembly names source lines, but no symbols. */
  bareDisassembly?: boolean;
  /** A frame that only another thread has. */
  otherThread?: ExpectedFrame;
  /** `path` leads from the expression through children to `value`. */
  nested?: InFrame & { path: string[]; value: Shown };
  /** A value with at least three children. */
  list?: InFrame & { children: string[] };
  evaluations: (InFrame & { value: Shown })[];
  module: { name: string; symbols: string };
  /** The expression stands for the address of this text. */
  memory?: InFrame & { text: string; searchNeedsSize?: boolean; lacksMap?: boolean };
  /** How an expression names the innermost function, where its bare name is not enough. */
  symbol?: string;
  registers?: { instruction: string; stack: string };
  command?: { text: string; output: RegExp };
}

/**
 * A program in the shape of examples/crash/order.c. A loop calls a function once for each item, adds the result to a
 * sum and prints a line. The fourth call crashes.
 */
export interface LiveDescription extends Subject {
  /** Arguments of debug_launch. */
  launch(): Promise<Record<string, unknown>>;
  /** For a target that is attached to once, not launched. Its crash is a stop with this `reason`, and it never exits. */
  attached?: {
    reason: string;
    /** The stream on which the program prints. */
    stream: string;
    /** Brings the stopped target back to the program's entry. `launch` gives the arguments of debug_attach. */
    rewind(server: TestServer, args: string[]): Promise<unknown>;
  };
  loop: { call: Line; add: Line; print: Line };
  /** The callee's first statement. */
  callee: Line;
  /** Functions are matched by name as they are called, so that any name binds. */
  anyFunctionBinds?: boolean;
  /** Expressions are evaluated while the program runs too. */
  evaluatesWhileRunning?: boolean;
  /** A line without code. */
  noCode: Pick<Line, "file" | "line">;
  /** Variables of the loop's function. `counter` counts from 0. */
  names: { counter: string; result: string; sum: string };
  /** What the three good calls return, and what is printed for each. */
  results: [number, number, number];
  printed: [string, string, string];
  crash: { at: Line; triage: RegExp[]; exitCode: number; exception?: string };
  /** With these arguments the program prints `prompt` and waits before the loop. Given `answer`, it exits with 0. */
  waiting: { args: string[]; prompt: string; answer: string; lastOutput: string };
  /** A 32-bit global, first changed by the callee's first call, to `value`. */
  global?: { name: string; value: number };
  /** A register whose value does not matter at the start of a statement. */
  scratchRegister?: string;
  /** A module that loads after the entry stop. */
  lateModule?: string;
}

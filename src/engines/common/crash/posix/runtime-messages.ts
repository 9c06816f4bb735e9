// What the C++ and Rust runtimes print as a program fails. It is the one account of an error that runs no code.
import type { Crash, Frame } from "../../../../target/model.ts";

const MAX_MESSAGE = 500;
const GNU_TERMINATE = /terminate called after throwing an instance of '(.+)'\r?\n(?: +what\(\): +(.*))?/g;
const LLVM_TERMINATE = /terminating (?:with|due to) uncaught exception of type (.+?)(?:: (.*))?$/gm;
/** The second form is that of Rust before 1.73. */
const PANIC =
  /panicked at (?:[^'\n].*:\d+:\d+:\r?\n([\s\S]*?)(?=^note: run with|^stack backtrace:|^thread '|$(?![\s\S]))|'([\s\S]{0,5000}?)', .+:\d+:\d+$)/gm;
const NO_MESSAGE =
  "The program panicked, and has printed no message. A test program holds it back, except under debug_test";
const ABORT_CAUSE = /Assertion|\*\*\* .+ \*\*\*|\b(?:free|malloc|realloc)\(\)|corrupt|fatal runtime/;

const lastMatch = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].at(-1);
const oneLine = (text = "") => text.trim().replace(/\s+/g, " ").slice(0, MAX_MESSAGE);

export function isThrowing(frames: Frame[]): boolean {
  return frames.some((frame) => /^__cxa_(?:re)?throw$|^__cxa_call_terminate$/.test(frame.function ?? ""));
}

export function uncaughtException(stderr: string): Crash {
  const [, type, message] = lastMatch(stderr, GNU_TERMINATE) ?? lastMatch(stderr, LLVM_TERMINATE) ?? [];
  const summary = ["Uncaught C++ exception", oneLine(message)].filter(Boolean).join(": ");
  return { summary, code: oneLine(type) || "exception", details: [] };
}

export function rustPanic(stderr: string): Crash {
  const [, message, older] = lastMatch(stderr, PANIC) ?? [];
  return { summary: oneLine(message ?? older) || NO_MESSAGE, code: "panic", details: [] };
}

/** Adds why the C library or an assertion aborted. */
export function withAbortMessage(crash: Crash, stderr: string): Crash {
  const line = oneLine(stderr.trimEnd().split("\n").at(-1));
  return crash.code === "SIGABRT" && ABORT_CAUSE.test(line)
    ? { ...crash, summary: `${crash.summary}: ${line}` }
    : crash;
}

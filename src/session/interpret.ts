// What a stop means, where only the program's output says so: sanitizers, and the test frameworks of native programs.
import { backgroundContext } from "../base/async.ts";
import { asTestFailure, runningTest, runsTest } from "../runners/native-failures.ts";
import type { Frame, Stop } from "../target/model.ts";
import { isSanitizerFrame, sanitizerCrash } from "../target/sanitizers.ts";
import type { Session } from "./session.ts";

const DEPTH = 256;
const READING_MS = 15_000;
const LINES_READ = 2000;
const THREADS_SEARCHED = 64;
/** LLDB stops here by itself, before the report is printed. */
const BEFORE_REPORT = /^__(?:ub|t)san_on_report$/;

/** Undefined for a stop that the program expects. */
export async function interpret(session: Session, stop: Stop): Promise<Stop | undefined> {
  const { tree, target } = session;
  const isNative = target.capabilities.registers !== undefined && target.info.origin === "launched";
  const inTest = tree.series?.isNativeTest;
  const call = backgroundContext(READING_MS);
  const framesOf = async (thread: number) => (await session.stack(thread, DEPTH, call)).frames;
  if (stop.reason === "pause" && inTest) {
    const test = runningTest(tree.output.tail(LINES_READ))?.name;
    for (const { id } of (await session.threads(call)).slice(0, THREADS_SEARCHED))
      if (runsTest(await framesOf(id))) return { ...stop, thread: id, test };
    return stop;
  }
  if (!isNative || stop.breakpoints || (stop.reason !== "exception" && stop.reason !== "breakpoint")) return stop;
  // The program's last message has been read by the time that the debugger answers.
  await session.threads(call);
  // A stack may have to wait for symbols, so it is read only where it can tell something.
  if (!inTest && stop.reason === "exception" && !sanitizerCrash(tree.output.tail(LINES_READ))) return stop;
  const frames = await framesOf(stop.thread);
  if (BEFORE_REPORT.test(frames[0]?.function ?? "")) return undefined;
  const output = tree.output.tail(LINES_READ);
  const sanitized = asSanitizerStop(stop, frames, output);
  return inTest ? asTestFailure(sanitized, frames, output) : sanitized;
}

function asSanitizerStop(stop: Stop, frames: Frame[], output: string): Stop {
  const first = frames.findIndex(isSanitizerFrame);
  const isReporting = frames.some(
    (frame) => isSanitizerFrame(frame) && /Die|Abort|Report/.test(frame.function ?? "Die"),
  );
  const crash = isReporting && sanitizerCrash(output);
  if (!crash) return stop;
  const own = frames.findIndex((frame, at) => at > first && !frame.system && !isSanitizerFrame(frame));
  return { ...stop, reason: "exception", crash, frame: own < 0 ? undefined : own };
}

// What GoogleTest and Rust's test harness say of the test that is under way.
import type { Crash, Frame, Stop } from "../target/model.ts";

const STARTED = /^\[ RUN {6}\] (\S+)|^test (\S+)( - should panic)? \.\.\. /gm;
const GTEST_FAILURE = /^(?:.+:\d+|unknown file): Failure\n|^(?:.+\(\d+\)|unknown file): error: /gm;
const GTEST_TRAP = /^testing::UnitTest::AddTestPartResult\b/;
const CALLS_TEST = /^testing::Test::Run\b|^test::__rust_begin_short_backtrace\b/;

export function runningTest(output: string): { name: string; shouldPanic: boolean } | undefined {
  const [, gtest, name = gtest, shouldPanic] = [...output.matchAll(STARTED)].at(-1) ?? [];
  return name === undefined ? undefined : { name, shouldPanic: shouldPanic !== undefined };
}

export const runsTest = (frames: Frame[]) => frames.some((frame) => CALLS_TEST.test(frame.function ?? ""));

/** For a crash or a trap in a test program. Undefined for a panic that its test asks for. */
export function asTestFailure(stop: Stop, frames: Frame[], output: string): Stop | undefined {
  const test = runningTest(output);
  const named = (crash: Crash): Crash =>
    test ? { ...crash, details: [{ label: "test", value: test.name }, ...crash.details] } : crash;
  const trap = frames.findIndex((frame) => GTEST_TRAP.test(frame.function ?? ""));
  if (trap >= 0) {
    const heading = [...output.matchAll(GTEST_FAILURE)].at(-1);
    const summary = (heading && output.slice(heading.index + heading[0].length).trim()) || "The test has failed";
    const own = frames.findIndex((frame, at) => at > trap && !frame.system && !frame.function?.startsWith("testing::"));
    const crash = named({ code: "Failure", summary, details: [] });
    return { ...stop, reason: "test failure", frame: own < 0 ? undefined : own, crash };
  }
  if (stop.crash?.code !== "panic") return { ...stop, crash: stop.crash && named(stop.crash) };
  return test?.shouldPanic ? undefined : { ...stop, reason: "test failure", crash: named(stop.crash) };
}

// A test command for C, C++ or Rust, as launches of plain programs that any native engine takes.
import { resolve } from "node:path";
import type { CallContext } from "../base/async.ts";
import { RingsideError } from "../base/errors.ts";
import { fileName } from "../base/strings.ts";
import { holdsName, identify, isCompiled } from "../formats/identify.ts";
import type { Launches, LaunchRequest } from "../target/requests.ts";
import { cargoTests } from "./cargo.ts";
import { ctestTests } from "./ctest.ts";

/** One test at a time, with its messages printed at once, and a trap at each failure. */
const TEST_VARIABLES = {
  GTEST_BREAK_ON_FAILURE: "1",
  GTEST_CATCH_EXCEPTIONS: "0",
  RUST_TEST_NOCAPTURE: "1",
  RUST_TEST_THREADS: "1",
};
const FRAMEWORK_NAMES = ["break_on_failure", "libgtest", "gtest.dll", "RUST_TEST_THREADS"];
const MAX_SEARCHED = 2 ** 30;
const MAX_NAMED = 10;

/** Undefined for a command that is not of these languages. */
export async function nativeTestLaunches(request: LaunchRequest, call: CallContext): Promise<Launches | undefined> {
  const found = await programsOf(request, call);
  if (!found) return undefined;
  const [first, ...others] = found.programs.map(
    (own): LaunchRequest => ({
      ...request,
      ...own,
      form: "program",
      env: { ...TEST_VARIABLES, ...own.env, ...request.env },
    }),
  );
  if (first) return { requests: [first, ...others], leftOut: found.leftOut };
  throw new RingsideError("LAUNCH_FAILED", "The command has no test program to run.", {
    detail: found.leftOut.slice(0, MAX_NAMED).join("\n") || undefined,
    next: "Check its filters. For ctest, build first, and give the build's folder as cwd.",
  });
}

async function programsOf(request: LaunchRequest, call: CallContext) {
  const name = fileName(request.program).replace(/\.exe$/i, "");
  if (name === "cargo") return cargoTests(request, call);
  if (name === "ctest") return ctestTests(request, call);
  const program = resolve(request.cwd ?? "", request.program);
  const file = await identify(program).catch(() => undefined);
  const isTest = isCompiled(file?.format) && (await holdsName(program, FRAMEWORK_NAMES, MAX_SEARCHED));
  return isTest ? { programs: [{ testProgram: name, program, env: {} }], leftOut: [] } : undefined;
}

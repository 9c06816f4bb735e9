// `go test`: how it is started, and the stops where a test fails or panics.

import { type CallContext, withDeadline } from "../../../../base/async.ts";
import { invalid, RingsideError } from "../../../../base/errors.ts";
import { outputOf } from "../../../../os/run.ts";
import type { Crash, Stop } from "../../../../target/model.ts";
import { isTestRun, type Launches, type LaunchRequest } from "../../../../target/requests.ts";
import type { Parts } from "../../client/adapter.ts";
import type { Stopped } from "../../protocol/messages.ts";
import { candidates, crash, read, unquoted } from "./stops.ts";
import { isOwn } from "./system.ts";

const DEPTH = 2000;
/** Error and Fatal give their message to the first, and then call the second. */
const LOG = "testing.(*common).log";
const FAIL = "testing.(*common).Fail";
const FAIL_NOW = "testing.(*common).FailNow";
const WITH_MESSAGE = /^testing\.\(\*common\)\.(?:Error|Fatal)f?$/;
const RUNNER = /^testing\.(?:tRunner|\(\*B\)\.runN)$/;
const AWAITS_OTHER_TEST = /^testing\.(?:\(\*T\)\.(?:Run|Parallel)|tRunner\.func\d+|runTests)$/;
const COMPARISONS = [
  /^\s*expected: (?<expected>.+)\n\s*actual\s*: (?<actual>.+)$/m,
  /(?:\bgot:?| =) (?<actual>.+?)[,;]? (?:want|wanted|expected):? (?<expected>.+)$/i,
  /\b(?:want|wanted|expected):? (?<expected>.+?)[,;]? (?:but )?got:? (?<actual>.+)$/i,
];
const TEST_VALUE = /^(?:run|skip|count|cpu|parallel|timeout|shuffle|list|bench|benchtime)$/;
const BUILD_SWITCH = /^(?:a|race|msan|asan|buildvcs|modcacherw)$/;
const BUILD_VALUE = /^(?:tags|mod|modfile|overlay|ldflags|vet|p)$/;
const FOLDERS_WITH_TESTS = "{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}";

/** Keeps our breakpoints at the end of the list, which every change to the user's replaces. */
export async function watchFailures({ request, connection }: Parts): Promise<void> {
  if (!isTestRun(request)) return;
  connection.replace("setFunctionBreakpoints", (send) => ({ breakpoints }, call) => {
    return send({ breakpoints: [...breakpoints, { name: LOG }, { name: FAIL }] }, call);
  });
  await connection.request("setFunctionBreakpoints", { breakpoints: [] });
}

export async function testFailure(
  parts: Parts,
  stopped: Stopped,
  reported: number,
): Promise<Stop | "ignore" | undefined> {
  const panicked = stopped.reason === "exception";
  if (!isTestRun(parts.request) || !(panicked || stopped.reason.includes("breakpoint"))) return undefined;
  // No goroutine is the cause of a deadlock, so the test's is shown.
  const found = panicked ? await crash(parts, stopped) : undefined;
  const thread = (found?.summary.includes("deadlock!") && (await runningTest(parts))?.thread) || reported;
  const frames = await parts.frames.raw(thread, DEPTH);
  const names = frames.map(({ name }) => name);
  const control = names.findIndex((name) => RUNNER.test(name));
  const own = frames.findLastIndex((frame, index) => index < control && isOwn(frame));
  const text = async (expression: string, frame: number) => {
    const value = await read(parts, expression, { thread, frame });
    return value && unescaped(value);
  };
  const failure = (found: Crash, test: string | undefined): Stop => ({
    reason: "test failure",
    thread,
    frame: own < 0 ? undefined : own,
    crash: { ...found, details: [...(test ? [{ label: "test", value: test }] : []), ...found.details] },
  });
  if (found) return control < 0 ? undefined : failure(found, await text("t.common.name", control));

  const [top, ...callers] = names;
  if (top !== LOG && top !== FAIL) return undefined;
  const caller = callers.find((name) => name !== FAIL_NOW) ?? "";
  // The package calls Fail itself after a message, for a parent test, and before it repeats a panic.
  if (top === LOG ? !WITH_MESSAGE.test(caller) : caller.startsWith("testing.")) return "ignore";
  // Assertion libraries end a test this way once they have reported why.
  if (callers[0] === FAIL_NOW && (await text("c.failed", 0)) === "true") return "ignore";
  const message = top === LOG ? (await text("s", 0))?.trim() : undefined;
  const summary = message || "The test was marked as failed";
  return failure({ code: "FAIL", summary, details: comparisonIn(message ?? "") }, await text("c.name", 0));
}

/** Of the tests under way, the one that waits neither for a subtest nor for its turn. */
export async function runningTest(parts: Parts): Promise<{ thread: number; test?: string } | undefined> {
  if (!isTestRun(parts.request)) return undefined;
  for (const thread of await candidates(parts)) {
    const names = (await parts.frames.raw(thread, DEPTH).catch(() => [])).map(({ name }) => name);
    const frame = names.findIndex((name) => RUNNER.test(name));
    if (frame < 0 || names.some((name) => AWAITS_OTHER_TEST.test(name))) continue;
    const name = await read(parts, "t.common.name", { thread, frame });
    return { thread, test: name && unescaped(name) };
  }
  return undefined;
}

/** Go's failures are only text, so this takes nothing but the usual wordings. */
export function comparisonIn(message: string): Crash["details"] {
  for (const pattern of message.includes("\n") ? COMPARISONS.slice(0, 1) : COMPARISONS) {
    const { expected, actual } = pattern.exec(message)?.groups ?? {};
    if (expected && actual) return Object.entries({ expected, actual }).map(([label, value]) => ({ label, value }));
  }
  return [];
}

/** Delve quotes as Go does, which is JSON but for rare escapes. */
function unescaped(value: string): string {
  try {
    return String(JSON.parse(value));
  } catch {
    return unquoted(value);
  }
}

// Turns a `go test` command into what Delve takes: one package, build flags, and flags for the test binary.
const TEST_SWITCH = /^(?:v|short|failfast|fullpath|benchmem)$/;

function parse([verb, ...words]: string[]) {
  if (verb !== "test")
    throw invalid("Go's tests run through `go test`.", "Give it as in `go test -run TestName ./pkg`.");
  const packages: string[] = [];
  const buildFlags: string[] = [];
  // Of two goroutines that fail at the same moment, Delve would report one.
  const args = ["-test.parallel=1"];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, name, attached] = /^--?(?:test\.)?([^=]*)(=.*)?$/s.exec(word) ?? [];
    const value = () => attached ?? `=${words.shift() ?? ""}`;
    if (name === undefined) packages.push(word);
    else if (name === "args") args.push(...words.splice(0));
    else if (TEST_SWITCH.test(name)) args.push(`-test.${name}${attached ?? ""}`);
    else if (TEST_VALUE.test(name)) args.push(`-test.${name}${value()}`);
    else if (BUILD_SWITCH.test(name)) buildFlags.push(word);
    else if (BUILD_VALUE.test(name)) buildFlags.push(`-${name}${value()}`);
    else
      throw new RingsideError("INVALID_ARGUMENT", "That flag of `go test` does not apply under the debugger.", {
        detail: word,
        next: "Leave it out, or put it after -args if the tests define it.",
      });
  }
  // Its clock would run on at a stop.
  return { packages, buildFlags, args: args.filter((arg) => !arg.startsWith("-test.timeout=")) };
}

/** Delve runs one package at a time. `path` puts `go` within reach. */
export async function packagesOf(request: LaunchRequest, path: object, call: CallContext): Promise<Launches> {
  const { packages, buildFlags } = parse(request.args);
  const selecting = buildFlags.filter((flag) => /^-(?:tags|mod|modfile|overlay)=/.test(flag));
  const how = { cwd: request.cwd, env: { ...path, ...request.env }, signal: call.signal, timeout: 0 };
  const listing = outputOf("go", ["list", "-find", "-f", FOLDERS_WITH_TESTS, ...selecting, ...packages], how);
  const stdout = await withDeadline(call, listing).catch((error: Error & { stderr?: string }) => {
    if (error instanceof RingsideError) throw error;
    throw new RingsideError("LAUNCH_FAILED", "Go could not find the packages.", {
      detail: error.stderr,
      next: "Give the module's folder as cwd, and a package inside it.",
    });
  });
  const folders = stdout.split(/\r?\n/).filter(Boolean);
  const [first, ...others] = folders.map((folder) => ({ ...request, testProgram: folder }));
  if (first) return { requests: [first, ...others] };
  throw invalid(
    "No package there has test files.",
    "Name one that has, as in `go test ./pkg`. `go test ./...` finds them.",
  );
}

/** One of those, as the launch of its folder. */
export function asPackage(request: LaunchRequest): LaunchRequest {
  const { buildFlags, args } = parse(request.args);
  const folder = request.testProgram ?? request.cwd ?? ".";
  const options = { mode: "test", buildFlags: buildFlags.length > 0 ? buildFlags : undefined };
  return { ...request, form: "program", program: folder, cwd: folder, args, options };
}

// Stops where a test reports a failure, or dies of a panic.
import type { Crash, Stop } from "../../../../debugger/model.ts";
import { testLanguage } from "../../../../debugger/test-command.ts";
import type { Parts } from "../../adapter.ts";
import type { Stopped } from "../../protocol.ts";
import { crash, read, unquoted } from "./stops.ts";
import { isOwn } from "./system.ts";

const DEPTH = 2000;
/** Error and Fatal give their message to the first, and then call the second. */
const LOG = "testing.(*common).log";
const FAIL = "testing.(*common).Fail";
const FAIL_NOW = "testing.(*common).FailNow";
const WITH_MESSAGE = /^testing\.\(\*common\)\.(?:Error|Fatal)f?$/;
const RUNNER = /^testing\.(?:tRunner|\(\*B\)\.runN)$/;
const COMPARISONS = [
  /^\s*expected: (?<expected>.+)\n\s*actual\s*: (?<actual>.+)$/m,
  /(?:\bgot:?| =) (?<actual>.+?)[,;]? (?:want|wanted|expected):? (?<expected>.+)$/i,
  /\b(?:want|wanted|expected):? (?<expected>.+?)[,;]? (?:but )?got:? (?<actual>.+)$/i,
];

/** Keeps our breakpoints at the end of the list, which every change to the user's replaces. */
export async function watchFailures({ request, connection }: Parts): Promise<void> {
  if (!testLanguage(request)) return;
  connection.replace("setFunctionBreakpoints", (send) => ({ breakpoints }, job) => {
    return send({ breakpoints: [...breakpoints, { name: LOG }, { name: FAIL }] }, job);
  });
  await connection.request("setFunctionBreakpoints", { breakpoints: [] });
}

export async function testFailure(
  parts: Parts,
  stopped: Stopped,
  thread: number,
): Promise<Stop | "ignore" | undefined> {
  const panicked = stopped.reason === "exception";
  if (!testLanguage(parts.request) || !(panicked || stopped.reason.includes("breakpoint"))) return undefined;
  const frames = await parts.frames.raw(thread, DEPTH);
  const names = frames.map(({ name }) => name);
  const runner = names.findIndex((name) => RUNNER.test(name));
  const own = frames.findLastIndex((frame, index) => index < runner && isOwn(frame));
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
  if (panicked)
    return runner < 0 ? undefined : failure(await crash(parts, stopped), await text("t.common.name", runner));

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

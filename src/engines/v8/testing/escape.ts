// V8 calls everything that a test throws caught, as the runner catches it. Whether it gets that far is read from the text.
import type { P } from "../protocol.ts";
import { isInternal, isLibrary, type Script, type Scripts } from "../scripts.ts";
import { calleeOf, isInsideTry } from "../syntax.ts";
import { isRunner } from "./hooks.ts";

export function isUsers(script: Script | undefined): boolean {
  return script !== undefined && !isInternal(script.url) && !isLibrary(script.file);
}

/**
 * The test's live frame, if this exception surely leaves the test. One that is caught and thrown again pauses again,
 * and one whose way cannot be read is met where the runner records it.
 */
export async function escapingFrame(
  { callFrames, asyncStackTrace }: P.Debugger.PausedEvent,
  scripts: Scripts,
): Promise<P.Debugger.CallFrame | undefined> {
  const scriptAt = ({ scriptId }: P.Debugger.Location) => scripts.get(scriptId);
  const places = callFrames.map(({ location }) => location);
  const firstOwn = places.findIndex((place) => isUsers(scriptAt(place)));
  if (firstOwn < 0) return undefined;
  for (
    let trace = asyncStackTrace;
    trace && /^(?:await|async function)$/.test(trace.description ?? "");
    trace = trace.parent
  )
    places.push(...trace.callFrames);
  const runnerAt = places.findIndex((place, at) => at > firstOwn && isRunner(scriptAt(place)?.url ?? ""));
  if (runnerAt < 0) return undefined;
  const testAt = places.slice(0, runnerAt).findLastIndex((place) => isUsers(scriptAt(place)));

  /** It travels as a rejected promise that a call returns, and no longer as an exception. */
  let inPromise = false;
  for (const [index, place] of places.slice(0, testAt + 1).entries()) {
    const script = scriptAt(place);
    if (script && /^node:internal\/process\/task_queues/.test(script.url)) continue;
    const around = script ? await script.nodesAround(place) : [];
    const end = around.findIndex(({ type }) => type.includes("Function"));
    if (end < 0) return undefined;
    const inner = around.slice(0, end + 1);
    const callAt = inner.findIndex(({ type }) => type === "CallExpression");
    // A rejection made by a call, as of `reject`, belongs to a promise that the text does not name.
    if (
      index === 0 &&
      !inner.some(({ type }) => type === "ThrowStatement") &&
      /\breject$/i.test(calleeOf(inner[callAt]))
    )
      return undefined;
    if (inPromise) {
      const user = inner[callAt + 1]?.type;
      if (user === "AwaitExpression") inPromise = false;
      else if (user !== "ReturnStatement" && user !== "ArrowFunctionExpression") return undefined;
    }
    if (!inPromise && isInsideTry(inner)) return undefined;
    const [owner, parent] = around.slice(end);
    inPromise ||= Boolean(owner && "async" in owner && owner.async);
    if (parent?.type === "NewExpression") return undefined;
  }
  return callFrames.slice(0, testAt + 1).findLast(({ location }) => isUsers(scriptAt(location)));
}

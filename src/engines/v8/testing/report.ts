import { stripVTControlCharacters } from "node:util";
import type { Crash } from "../../../debugger/model.ts";
import type { Channel } from "../channel.ts";
import { previewOf } from "../preview.ts";
import type { P } from "../protocol.ts";
import { GROUP } from "../values.ts";
import { STATE } from "./hooks.ts";

/**
 * Runs in the process under test. Only an assertion of equality has an expected value, whatever the others put in that
 * field, and among tests that run at once the failing one is not known.
 */
const READ = `function (error, recorded) {
  const running = this.running.filter((one) => !one.done());
  const leaves = running.filter((one) => !one.own || !running.some(({ parent }) => parent === one.own));
  if (!recorded && (this.seen.includes(error) || error?.code === "VITEST_PENDING" || leaves.some((one) => one.mayFail)))
    return undefined;
  this.seen.push(error);
  const message = typeof error?.message === "string" ? error.message : undefined;
  const jest = error?.matcherResult;
  const compares = jest
    ? !jest.pass && /^to(Be|Equal|StrictEqual)$/.test(jest.name)
    : error?.code === "ERR_ASSERTION"
      ? /^(==|(deep)?(strict)?equal)$/i.test(error.operator)
      : error?.showDiff && !/^not/.test(error.operator) && /Object.is equality|to (deeply |strictly )?equal/.test(message);
  const { expected, actual } = jest ?? error ?? {};
  return { message, ...(leaves.length === 1 && { test: leaves[0].name }), ...(compares && { expected, actual }) };
}`;

/** Undefined for what has been shown already, and for a test that is meant to fail. */
export async function reportOf(
  channel: Channel,
  { callFrameId }: P.Debugger.CallFrame,
  error: P.Runtime.RemoteObject,
  recorded: boolean,
): Promise<Crash | undefined> {
  const quiet = { objectGroup: GROUP, silent: true };
  const state = (await channel.send("Debugger.evaluateOnCallFrame", { ...quiet, callFrameId, expression: STATE }))
    .result;
  if (!state.objectId) return undefined;
  const { objectId, value, unserializableValue } = error;
  const { result, exceptionDetails } = await channel.send("Runtime.callFunctionOn", {
    ...quiet,
    objectId: state.objectId,
    functionDeclaration: READ,
    arguments: [{ objectId, value, unserializableValue }, { value: recorded }],
  });
  if (!result.objectId || exceptionDetails) return undefined;
  const request = { objectId: result.objectId, ownProperties: true, generatePreview: true };
  const facts = (await channel.send("Runtime.getProperties", request)).result;
  const fact = (label: string) => facts.find(({ name }) => name === label)?.value;
  const details = ["test", "expected", "actual"].flatMap((label) => {
    const found = fact(label);
    return found ? [{ label, value: label === "test" ? String(found.value) : previewOf(found) }] : [];
  });
  const message = stripVTControlCharacters(fact("message")?.value || previewOf(error));
  return { summary: message.replace(/\s*\n\s*/g, " ").trim(), code: error.className ?? error.type, details };
}

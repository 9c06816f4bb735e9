// Patches debugpy from inside the program, through an evaluation: no file, import path or variable is involved.
import * as z from "zod";
import type { CallContext } from "../../../../base/async.ts";
import { EngineRefusal, orElse, unsupported } from "../../../../base/errors.ts";
import type { FrameRef, Variable, VariablePage } from "../../../../target/model.ts";
import { isTestRun } from "../../../../target/requests.ts";
import type { AdapterSession, Parts } from "../../client/adapter.ts";
import type { Parent, Values } from "../../client/values.ts";
import failures from "./failures.py";
import filters from "./filters.py";
import functions from "./functions.py";
import groups from "./groups.py";
import heap from "./heap.py";
import install from "./install.py";
import libraries from "./libraries.py";
import names from "./names.py";
import { READS_MODULE, READS_SOURCE } from "./reads.ts";
import returns from "./returns.py";
import signals from "./signals.py";
import tasks from "./tasks.py";
import { FAILURES_MODULE } from "./tests.ts";
import threads from "./threads.py";
import values from "./values.py";

/** debugpy cuts a dict of more entries, and an answer of more than 64 kB. */
const ITEMS_AT_ONCE = 100;
const PageNames = z.object({ total: z.number(), names: z.array(z.string()) }).nullable();

/** Returns whether it was extended. One that was not still debugs, as it does in an editor. */
export async function extend(parts: Parts, call: CallContext): Promise<boolean> {
  const { connection, request } = parts;
  if (request.kind === "attach" && request.noninvasive) return false;
  const forTests = isTestRun(request) && { [FAILURES_MODULE]: failures };
  const scope = {
    SOURCES: {
      _ringside_values: values,
      _ringside_libraries: libraries,
      _ringside_names: names,
      _ringside_tasks: tasks,
      _ringside_groups: groups,
      _ringside_signals: signals,
      _ringside_heap: heap,
      _ringside_threads: threads,
      _ringside_returns: returns,
      _ringside_functions: functions,
      [READS_MODULE]: READS_SOURCE,
      _ringside_filters: filters,
      ...forTests,
    },
  };
  // JSON's strings and objects are also Python's.
  const expression = `exec(${JSON.stringify(install)}, ${JSON.stringify(scope)})`;
  const answer = await connection.request("evaluate", { expression, context: "watch" }, call).catch(orElse(undefined));
  if (!answer && forTests)
    throw unsupported(
      "This debugpy cannot be made to stop at test failures.",
      "Use debug_launch with the runner as module, and a breakpoint in the test.",
    );
  // The extension answers `cancel`.
  if (answer) connection.capabilities.supportsCancelRequest = true;
  return answer !== undefined;
}

export async function childrenOf(
  reader: Values,
  { reference, place }: Parent,
  offset: number,
  count: number,
): Promise<VariablePage | undefined> {
  const variables: Variable[] = [];
  for (let done = 0; ; done += ITEMS_AT_ONCE) {
    const where = [reference, offset + done, Math.min(count - done, ITEMS_AT_ONCE)];
    const call = (name: string) => reader.raw(`__import__("_ringside_values").${name}(${where.join()})`, place);
    const found = PageNames.parse(JSON.parse((await call("page_names")).result));
    if (!found) return undefined;
    const { names: labels, total } = found;
    const items = await reader.list({ variablesReference: (await call("page_items")).variablesReference });
    const named = labels.flatMap((name, index) => {
      const item = items.find((candidate) => candidate.name === `'${index}'`);
      return item ? { ...item, name, evaluateName: undefined } : [];
    });
    variables.push(...reader.describeAll(named, place));
    if (done + ITEMS_AT_ONCE >= Math.min(count, total - offset)) return { variables, total };
  }
}

/** Those that the frame's function uses. */
export async function moduleValues({ values: reader, frames }: Parts, place: FrameRef): Promise<Variable[]> {
  const expression = `__import__("_ringside_names").module_values(${await frames.idOf(place)})`;
  const { variablesReference } = await reader.raw(expression, place);
  const items = variablesReference > 0 ? await reader.list({ variablesReference }) : [];
  const named = items.flatMap((item) => (item.name.startsWith("'") ? { ...item, name: item.name.slice(1, -1) } : []));
  return reader.describeAll(
    named.map((item) => ({ ...item, evaluateName: item.name })),
    place,
  );
}

export async function returnedValue(reader: Values, place: FrameRef): Promise<Variable | undefined> {
  const { result: value, ...rest } = await reader.raw('__import__("_ringside_returns").take()', place);
  return value === "None" ? undefined : reader.describeAll([{ ...rest, name: "", value }], place)[0];
}

/** With no frame, debugpy prints a result on the program's stdout and holds events back. Only an error's text returns. */
export async function commandLineOf({ connection }: Parts): Promise<string | undefined> {
  const expression = `exec('import sys; raise ValueError("argv: " + " ".join([sys.executable, *sys.argv]))', {})`;
  const refusal = await connection
    .request("evaluate", { expression, context: "watch" })
    .catch((error: unknown) => error);
  return refusal instanceof EngineRefusal ? /ValueError: argv: (.*)/.exec(refusal.detail ?? "")?.[1] : undefined;
}

export function filtersOf({ connection }: Parts, isExtended: () => boolean): AdapterSession["filters"] {
  const call = async (text: string) =>
    isExtended() &&
    !!(await connection.request("evaluate", {
      expression: `__import__("_ringside_filters").${text}`,
      context: "watch",
    }));
  return {
    set({ site, id, name }, { condition = null, haltWhen = null, ...rest }) {
      const filter = { site, id, name, condition, haltWhen, ...rest };
      return call(`set_filter(${JSON.stringify(JSON.stringify(filter))})`);
    },
    clear: () => call("clear()"),
  };
}

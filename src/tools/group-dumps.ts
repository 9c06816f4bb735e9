import { z } from "zod";
import type { Batch, CrashGroup, Grouping } from "../debugger/grouping/batch.ts";
import { batchEngines } from "../debugger/grouping/engines.ts";
import { causeText, caveats, framesText, headline } from "../debugger/grouping/words.ts";
import { RingsideError } from "../errors.ts";
import { type Job, timeLeft } from "../platform/job.ts";
import { positionText } from "../render/frames.ts";
import type { Result, Row } from "../render/result.ts";
import { clipped } from "../render/text.ts";
import { path, waiting } from "./arguments.ts";
import { absolute, pathEffects, symbolPathEffects } from "./paths.ts";
import { combined } from "./plans.ts";
import { defineTool, type ToolContext } from "./tool.ts";

const MAX_BATCHES = 2;
/** A batch that nobody has asked about for this long is ended and forgotten. */
const KEPT_MS = 30 * 60_000;
const GROUPS_SO_FAR = 5;
const MAX_TEXT = 600;

interface Started {
  batch: Batch;
  expiry: NodeJS.Timeout;
}

/** Each client's batches whose end it has not seen, by path and symbols. */
const STARTED = new WeakMap<ToolContext["sessions"], Map<string, Started>>();
/** Of all clients, as each batch starts several engines. */
let running = 0;

function groupRows(group: CrashGroup): Row[] {
  const { signature, example, names } = group;
  const [frames, summary] = [framesText(group), example.crash?.summary].map((text) => text && clipped(text, MAX_TEXT));
  const source = example.stack.frames.find((frame) => !frame.system && !frame.guess)?.source;
  const at = source && positionText(source);
  const { id, code, module } = signature;
  return [
    {
      kind: "group",
      text: `${names.length} x ${causeText(group)} in ${frames} [${id}]`,
      fields: { id, count: names.length, code, name: example.crash?.name, module, frames },
    },
    {
      kind: "example",
      text: `  example ${example.name}${at ? ` at ${at}` : ""}${summary ? `: ${summary}` : ""}`,
      fields: { group: id, file: example.name, at, summary },
    },
  ];
}

function finalResult(grouping: Grouping): Result {
  const failures = grouping.unreadable.map(({ name, code, reason }) => ({
    kind: "unreadable",
    text: `unreadable ${name}: ${reason}`,
    fields: { file: name, code, reason },
  }));
  const next = grouping.groups.length > 0 ? ["debug_open_dump shows an example in full."] : [];
  const rows = [...grouping.groups.flatMap(groupRows), ...failures];
  return { state: headline(grouping), rows, notes: [...caveats(grouping), ...next] };
}

function interimResult({ done, total, groups }: Grouping): Result {
  return {
    state: total === undefined ? "running: looking for dumps" : `running: ${done} of ${total} dumps read`,
    rows: groups.slice(0, GROUPS_SO_FAR).flatMap(groupRows),
    notes: ["The work goes on. Repeat the call with the same path and symbols for the whole result."],
  };
}

/** Whether the batch ended, well or badly, before the call's deadline. Cancelling the call cancels the batch. */
function endsInTime(batch: Batch, job: Job): Promise<boolean> {
  const cancel = () => batch.cancel();
  if (job.signal.aborted) cancel();
  job.signal.addEventListener("abort", cancel);
  let timer: NodeJS.Timeout | undefined;
  const ticker = setInterval(() => job.progress(`Read ${batch.done} dumps`), 1000);
  return new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, timeLeft(job), false);
    void batch.finished.catch(() => {}).then(() => resolve(true));
  }).finally(() => {
    clearTimeout(timer);
    clearInterval(ticker);
    job.signal.removeEventListener("abort", cancel);
  });
}

async function group(path: string, symbols: string | undefined, { sessions, job }: ToolContext): Promise<Result> {
  const { Batch } = await import("../debugger/grouping/batch.ts");
  const all = STARTED.get(sessions) ?? new Map<string, Started>();
  STARTED.set(sessions, all);
  const key = JSON.stringify([path, symbols]);
  const forget = ({ batch, expiry }: Started) => {
    clearTimeout(expiry);
    batch.cancel();
    if (all.get(key)?.batch === batch) all.delete(key);
  };
  const start = (): Started => {
    if (running >= MAX_BATCHES)
      throw new RingsideError("BUSY", `At most ${MAX_BATCHES} groupings run at once.`, {
        next: "Repeat an earlier call until it has its result, or cancel it.",
      });
    running++;
    const batch = new Batch({ path, symbols, engines: batchEngines() });
    void batch.finished.catch(() => {}).then(() => running--);
    const fresh: Started = { batch, expiry: setTimeout(() => forget(fresh), KEPT_MS).unref() };
    all.set(key, fresh);
    return fresh;
  };
  const started = all.get(key) ?? start();
  const { batch, expiry } = started;
  expiry.refresh();
  if (!(await endsInTime(batch, job)) && !job.signal.aborted) return interimResult(batch.grouping());
  forget(started);
  await batch.finished;
  return finalResult(batch.grouping());
}

export const groupDumps = defineTool({
  name: "debug_group_dumps",
  group: "dumps",
  description: "Group a folder or archive of dumps by cause.",
  schema: z.strictObject({ path, symbols: path.optional(), ...waiting }),
  leastEffects: ["read"],
  effects: ["read", "host"],
  plan({ path: given, symbols }, context) {
    const path = absolute(given);
    return {
      effects: combined([...pathEffects(path), ...symbolPathEffects(symbols)]),
      action: `Group the dumps in ${path}${symbols ? ` with the symbol path ${symbols}` : ""}`,
      run: () => group(path, symbols, context),
    };
  },
});

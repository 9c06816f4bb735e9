import { counted } from "../base/strings.ts";
import type { Evaluation, Snapshot } from "../session/snapshot.ts";
import type { Stack } from "../target/model.ts";
import { frameRow, guessesLeftOut, runtimeRow, stackSection, threadRow } from "./frames.ts";
import { joined, type Row, type Section } from "./result.ts";
import { variableRow, watchRow } from "./rows.ts";
import { excerptRows, fileRow, NO_SOURCE, OTHER_VERSION } from "./source.ts";

/** How much of a snapshot is shown. */
interface Detail {
  frames: number;
  /** Source lines on each side of the current one. */
  context: number;
  locals: number;
  valueLength: number;
  /** Whether the thread and the source file's path are named. */
  headings: boolean;
  /** Whether every guess of a scan is shown, and every frame of a managed runtime's own. */
  guesses?: boolean;
}

/** The shortest style, as an agent reads a stop after every call. */
export const BRIEF: Detail = { frames: 8, context: 1, locals: 16, valueLength: 120, headings: false };
export const TRIAGE: Detail = { frames: 32, context: 2, locals: 24, valueLength: 200, headings: true };
export const WHOLE: Detail = {
  ...TRIAGE,
  guesses: true,
  context: 3,
  locals: Number.POSITIVE_INFINITY,
  valueLength: 400,
};

export function snapshotSection(snapshot: Snapshot, detail: Detail): Section {
  const { stop, thread, stack, frame, source, elsewhere, watches } = snapshot;
  const address = elsewhere?.detail;
  const { source: position, caveat } = stack.frames[frame] ?? {};
  const faulted = stop.crash !== undefined && stop.reason !== "test failure";
  const heading = threadRow(thread, faulted && thread.id === stop.thread);
  const excerpt = position && source ? excerptRows(source.lines, position.line, detail.context) : [];
  const file = position && (detail.headings || !source) ? [fileRow(source?.path ?? position.file, !!source)] : [];
  const lacksOwnSource = position && !source && !stack.frames[frame]?.system;
  const outdated = source && (source.differs || excerpt.length === 0);
  const leftOut = detail.guesses ? undefined : guessesLeftOut(stack.frames, frame);
  return joined(
    { rows: stop.process ? [{ kind: "process", text: `in ${stop.process}`, fields: { process: stop.process } }] : [] },
    { rows: detail.headings ? [heading] : [] },
    detail.headings
      ? stackSection(stack, detail.frames, frame, leftOut, detail.guesses)
      : ownStackSection(stack, detail.frames, frame),
    { notes: detail.headings && stack.remedy ? [stack.remedy] : [] },
    {
      rows: [...file, ...excerpt],
      notes: outdated ? [OTHER_VERSION] : lacksOwnSource ? [elsewhere?.next ?? NO_SOURCE] : [],
    },
    {
      rows:
        lacksOwnSource && address
          ? [{ kind: "source_url", text: `source at ${address}`, fields: { url: address } }]
          : [],
    },
    { notes: caveat ? [caveat] : [] },
    valuesSection(snapshot.locals, watches, detail),
    { rows: failureRows(snapshot) },
    downloadsSection([stack]),
  );
}

/** The frames that started the program or thread are the same at every stop, and can be half of a brief one. */
function ownStackSection(stack: Stack, maxRows: number, shown: number): Section {
  const { frames, truncated } = stack;
  const [first, last] = [frames.findLastIndex(({ system, source }) => source && !system) + 1, frames.length - 1];
  if (truncated || first <= shown || last <= first) return stackSection(stack, maxRows, shown);
  const own = stackSection({ frames: frames.slice(0, first), truncated }, maxRows, shown);
  if (
    own.notes?.length ||
    frames.slice(first).some(({ system, module }) => !system && module !== frames[first - 1]?.module)
  )
    return stackSection(stack, maxRows, shown);
  return joined(own, { rows: [runtimeRow(first, last)] });
}

export function downloadsSection(stacks: Stack[]): Section {
  const note = "Some symbols are still downloading, and this came without them. A later debug_snapshot will have them.";
  return { notes: stacks.some(({ awaitsSymbols }) => awaitsSymbols) ? [note] : [] };
}

/** After a step within one frame: the new line, and the values that differ from `before`. */
export function changesSection(snapshot: Snapshot, before: Snapshot): Section {
  const { stack, frame, source } = snapshot;
  const current = stack.frames[frame];
  const line = current?.source && source ? excerptRows(source.lines, current.source.line, 0) : [];
  const locals = changed(snapshot.locals, before.locals, ({ name, value }) => `${name}\0${value}`);
  const watches = changed(snapshot.watches, before.watches, evaluationKey);
  return joined(
    { rows: [...(current ? [frameRow(frame, current)] : []), ...line] },
    valuesSection(locals, watches, BRIEF),
    { rows: failureRows(snapshot) },
  );
}

function valuesSection(locals: Snapshot["locals"], watches: Evaluation[], detail: Detail): Section {
  const shown = locals.slice(0, detail.locals);
  const left = locals.length - shown.length;
  return {
    rows: [
      ...shown.map((variable) => variableRow(variable, detail.valueLength)),
      ...watches.map((watch) => watchRow(watch, detail.valueLength)),
    ],
    notes: left > 0 ? [`${counted(left, "more local")}: debug_snapshot.`] : [],
  };
}

function evaluationKey(result: Evaluation): string {
  return `${result.expression}\0${"variable" in result ? result.variable.value : result.failure}`;
}

function changed<T>(now: T[], before: T[], key: (item: T) => string): T[] {
  const known = new Set(before.map(key));
  return now.filter((item) => !known.has(key(item)));
}

function failureRows({ failures }: Snapshot): Row[] {
  return failures.map(({ part, why }) => ({ kind: "failure", text: `no ${part}: ${why}`, fields: { part, why } }));
}

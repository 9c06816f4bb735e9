import { clipped } from "../base/strings.ts";
import type { Annotation } from "../formats/minidump/annotations.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { Crash, Module } from "../target/model.ts";
import type { Row, Section } from "./result.ts";
import { moduleNoteRows } from "./rows.ts";

const MODULES_EXPLAINED = 3;
const NOTES_EACH = 5;
const SUMMARY_LINES = 20;
/** The labels under which crash reporters keep the program's abort message. */
const LAST_WORDS = /assert|fatal|abort|panic|crash.?reason/i;
const LAST_WORDS_SHOWN = { count: 2, label: 60, value: 600 };
const ANNOTATIONS_SHOWN = { count: 8, label: 60, value: 120 };

export function descriptionRow(description: string): Row {
  return { kind: "target", text: description, fields: { description } };
}

export function crashRows({ summary, code, name, location, details }: Crash): Row[] {
  const heading = `${code}${name ? ` ${name}` : ""}${location ? ` at ${location}` : ""}`;
  return [
    { kind: "summary", text: summary, fields: { summary } },
    { kind: "crash", text: heading, fields: { code, name, location } },
    ...details.map(detailRow),
  ];
}

/** A failed test has no fault address, so its code needs no row of its own. */
export function testFailureRows({ summary, code, details }: Crash): Row[] {
  return [...summaryRows(summary.startsWith(code) ? summary : `${code}: ${summary}`), ...details.map(detailRow)];
}

/** Later lines are marked, so that none passes for a frame or a local. The last row holds all that remain. */
function summaryRows(summary: string): Row[] {
  const [first = "", ...later] = summary.split(/\r?\n/).filter((line) => line.trim() !== "");
  const rest = later.splice(SUMMARY_LINES).join("\n");
  const texts = [first, ...[...later, ...(rest ? [rest] : [])].map((line) => `| ${line}`)];
  return texts.map((text) => ({ kind: "summary", text, fields: { summary: text } }));
}

export function detailRow({ label, value }: Crash["details"][number]): Row {
  return { kind: "detail", text: `${label}: ${value}`, fields: { label, value } };
}

/** `cause` belongs beside the crash. `rest` goes last, as all of it can fill a hundred pages. */
export function annotationSections(annotations: Annotation[], whole: boolean): { cause: Section; rest: Section } {
  const cause = annotations.filter(({ label }) => LAST_WORDS.test(label)).slice(0, LAST_WORDS_SHOWN.count);
  const shorten = (list: Annotation[], limits: typeof ANNOTATIONS_SHOWN) =>
    list
      .slice(0, limits.count)
      .map(({ label, value }) => ({ label: clipped(label, limits.label), value: clipped(value, limits.value) }));
  const others = annotations.filter((one) => !cause.includes(one));
  const [first, last] = [shorten(cause, LAST_WORDS_SHOWN), shorten(others, ANNOTATIONS_SHOWN)];
  const shown = [...first, ...last];
  const cut = annotations.filter(
    (one) => !shown.some(({ label, value }) => label === one.label && value === one.value),
  );
  const rest = whole ? annotations.filter((one) => others.includes(one) || cut.includes(one)) : last;
  const note = `Annotations cut or left out: ${cut.length} of ${annotations.length}. debug_snapshot has them whole.`;
  return {
    cause: { rows: first.map(annotationRow) },
    rest: { rows: rest.map(annotationRow), notes: !whole && cut.length > 0 ? [note] : [] },
  };
}

function annotationRow({ label, value }: Annotation): Row {
  return { kind: "annotation", text: `annotation ${label}: ${value}`, fields: { label, value } };
}

/** Names every module on the stack that lacks symbols, and says why for those that are the user's own. */
export function missingSymbolsSection({ withoutSymbols, stack }: Snapshot): Section {
  if (withoutSymbols.length === 0) return {};
  const isOwn = ({ name }: Module) => stack.frames.some((frame) => frame.module === name && !frame.system);
  const modules = [...new Set(withoutSymbols.map(({ name }) => name))].join(", ");
  const reasons = withoutSymbols
    .filter(isOwn)
    .slice(0, MODULES_EXPLAINED)
    .flatMap((module) => moduleNoteRows(module).slice(0, NOTES_EACH));
  return {
    rows: [{ kind: "no_symbols", text: `no symbols: ${modules}`, fields: { modules } }, ...reasons],
    notes: [...new Set([...withoutSymbols.filter(isOwn), ...withoutSymbols].flatMap(({ advice }) => advice ?? []))],
  };
}

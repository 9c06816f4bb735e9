import type { Crash, Module } from "../debugger/model.ts";
import type { Snapshot } from "../debugger/snapshot.ts";
import { moduleNoteRows } from "./modules.ts";
import type { Row } from "./result.ts";
import type { Section } from "./state.ts";

const MODULES_EXPLAINED = 3;
const NOTES_EACH = 5;

export function descriptionRow(description: string): Row {
  return { kind: "target", text: description, fields: { description } };
}

export function crashRows({ summary, code, name, location, details }: Crash): Row[] {
  const heading = `${code}${name ? ` ${name}` : ""}${location ? ` at ${location}` : ""}`;
  return [
    { kind: "summary", text: summary, fields: { summary } },
    { kind: "crash", text: heading, fields: { code, name, location } },
    ...details.map(({ label, value }) => ({ kind: "detail", text: `${label}: ${value}`, fields: { label, value } })),
  ];
}

/** Names every module on the stack that lacks symbols, and says why for those that are the user's own. */
export function missingSymbolsSection({ withoutSymbols, stack }: Snapshot): Section {
  if (withoutSymbols.length === 0) return {};
  const isOwn = ({ name }: Module) => stack.frames.some((frame) => frame.module === name && !frame.system);
  const modules = withoutSymbols.map(({ name }) => name).join(", ");
  const reasons = withoutSymbols
    .filter(isOwn)
    .slice(0, MODULES_EXPLAINED)
    .flatMap((module) => moduleNoteRows(module).slice(0, NOTES_EACH));
  return {
    rows: [{ kind: "no_symbols", text: `no symbols: ${modules}`, fields: { modules } }, ...reasons],
    notes: [...new Set(withoutSymbols.flatMap(({ advice }) => advice ?? []))],
  };
}

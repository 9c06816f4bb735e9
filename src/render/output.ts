import type { Output } from "../debugger/model.ts";
import type { OutputSlice } from "../debugger/output.ts";
import type { Row, Section } from "./result.ts";
import { clipped, counted } from "./text.ts";

const NEW_LINES = 10;
const NEW_LINE_LENGTH = 300;

export function outputRow({ stream, text }: Output): Row {
  return { kind: "output", text: `${stream}: ${text}`, fields: { stream, text } };
}

/** The end of what was printed since the last stop. */
export function newOutputSection({ lines, dropped, from }: OutputSlice): Section {
  const shown = lines.slice(-NEW_LINES);
  const rows = shown.map(({ stream, text }) => outputRow({ stream, text: clipped(text, NEW_LINE_LENGTH) }));
  const whole = shown.length === lines.length + dropped && shown.every(({ text }) => text.length <= NEW_LINE_LENGTH);
  const count = counted(lines.length + dropped, "new line");
  return { rows, notes: whole ? [] : [`Output is cut (${count}): debug_output with cursor ${from}.`] };
}

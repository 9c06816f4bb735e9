// What happened on the way to a stop.
import { exitCodeText } from "../base/numbers.ts";
import { clipped, counted } from "../base/strings.ts";
import type { ShownVariable } from "../session/refs.ts";
import type { Runs } from "../session/runs.ts";
import type { Series } from "../session/series.ts";
import type { ValueChange } from "../session/watched-values.ts";
import type { Row, Section } from "./result.ts";
import { variableRow } from "./rows.ts";

const MAX_TEXT = 120;
const MAX_CODES = 5;
const NO_STOP =
  "debug_test stops at crashes, panics, and the failed checks of GoogleTest and Go's testing. For any other failure, read debug_output, set a breakpoint and use debug_restart.";

export function valueChangeRow({ id, expression, before, after }: ValueChange): Row {
  const [old, now] = [before, after].map((value) => clipped(value, MAX_TEXT));
  const text = `${expression} ${before === after ? `is still ${now}` : `changed from ${old} to ${now}`}`;
  return { kind: "change", text, fields: { breakpoint: id, expression, old, new: now } };
}

export function returnedRow(variable: ShownVariable): Row {
  const { text, fields } = variableRow({ ...variable, name: "" }, MAX_TEXT);
  const name = clipped(variable.name, MAX_TEXT);
  return { kind: "returned", text: `${name} returned ${text.replace(/^ = /, "")}`, fields: { ...fields, name } };
}

export function runsSection(runs: Runs | undefined): Section {
  if (!runs || runs.times === 1) return {};
  const codes = [...runs.exits].sort(([, a], [, b]) => b - a).slice(0, MAX_CODES);
  const exits = codes.map(
    ([code, count]) => `${counted(count, "run")} exited${code === undefined ? "" : ` with ${exitCodeText(code)}`}`,
  );
  return {
    notes: [
      `This is run ${runs.current} of ${runs.times}.${exits.length > 0 ? ` Before it, ${exits.join(", ")}.` : ""}`,
    ],
  };
}

/** At the end of a test run: what no stop has shown. */
export function seriesSection({ unexplained, launches: { leftOut = [] } }: Series): Section {
  const rows = (kind: string, label: string, texts: string[]) =>
    texts.map((text): Row => ({ kind, text: `${label}: ${clipped(text, MAX_TEXT)}`, fields: { what: text } }));
  const failed = unexplained.map(({ name, code }) => `${name}, exit code ${exitCodeText(code)}`);
  return {
    rows: [...rows("failed", "failed with no stop", failed), ...rows("not_run", "not run", leftOut)],
    notes: failed.length > 0 ? [NO_STOP] : [],
  };
}

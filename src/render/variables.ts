import type { ShownVariable } from "../debugger/refs.ts";
import type { Evaluation } from "../debugger/snapshot.ts";
import type { Row } from "./result.ts";
import { clipped } from "./text.ts";

export function variableRow({ name, value, type, ref }: ShownVariable, maxLength = Number.POSITIVE_INFINITY): Row {
  const shown = clipped(value, maxLength);
  return {
    kind: "variable",
    text: `${name} = ${shown}${ref ? ` ${ref}` : ""}`,
    fields: { name, value: shown, type, ref },
  };
}

export function evaluationRow(result: Evaluation, maxLength?: number): Row {
  const name = result.expression;
  if ("variable" in result) return variableRow({ ...result.variable, name }, maxLength);
  return { kind: "variable", text: `${name} failed: ${result.failure}`, fields: { name, error: result.failure } };
}

export function watchRow(result: Evaluation, maxLength: number): Row {
  const row = evaluationRow(result, maxLength);
  return { ...row, kind: "watch", text: `watch ${row.text}` };
}

import type { Effect } from "../../debugger/effects.ts";

const QUOTED = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/gs;
const ASSIGNMENT = /\+\+|--|\bdelete\b|<<=|>>=|(?<![=!<>])=(?![=>])/;
const CALL = /[\w$)\]>]\s*(?:\?\.\s*)?[(`]|\bnew\b|\bawait\b/;

/**
 * What an expression asks for. This need not be exact: one that is taken for `read` is evaluated under V8's own check,
 * which stops it at the first side effect. Where running code is forbidden, that check decides for every expression.
 */
export function expressionEffects(expression: string, mayExecute: boolean): Effect[] {
  const code = expression.replace(QUOTED, '""');
  if (ASSIGNMENT.test(code) && mayExecute) return ["execute", "write"];
  return CALL.test(code) && mayExecute ? ["execute"] : ["read"];
}

import type { Effect } from "../../../debugger/effects.ts";

/** Names, numbers and operators. Quotes, `$` aliases, `;` and `@@` could lead out of the C++ evaluator. */
const PLAIN = /^(?:[\w\s.,:!()[\]+\-*/%&|^~<>=?]|@(?!@))*$/;
const ASSIGNMENT = /\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)|[=!<>]==/;

/** What evaluating a C++ expression could do. The evaluator can assign to memory, but cannot call. */
export function expressionEffects(expression: string): Effect[] {
  if (!PLAIN.test(expression)) return ["host"];
  return ASSIGNMENT.test(expression) ? ["write"] : ["read"];
}

import type { Effect } from "../effects.ts";
import { proveNative } from "./native-expression.ts";
import { effectsOf, isOneLine } from "./syntax.ts";

/** A whole command line, and its effects beyond those of the expression in its group named `expression`. */
type CommandRule = [pattern: string, ...effects: Effect[]];

/** An expression that cannot be taken for an option or a format. */
export const EXPRESSION = "(?<expression>[^-/ ].*)";

/** A guard that knows each command by the spellings in its table alone: other abbreviations and aliases are unproven. */
export function commandGuard(table: CommandRule[]): (line: string) => Effect[] {
  const rules = table.map(([pattern, ...effects]) => ({ pattern: new RegExp(`^(?:${pattern})$`), effects }));
  return (line) => {
    if (!isOneLine(line)) return effectsOf(undefined);
    const command = line.trim().replace(/[ \t]+/g, " ");
    for (const { pattern, effects } of rules) {
      const match = pattern.exec(command);
      if (!match) continue;
      const expression = match.groups?.expression;
      const proof = expression === undefined ? [] : proveNative(expression);
      return effectsOf(proof && [...proof, ...effects]);
    }
    return effectsOf(undefined);
  };
}

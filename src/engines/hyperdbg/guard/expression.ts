// The guard for expressions. HyperDbg pastes one unescaped into a script, so only what we rebuilt is ever sent.
import type { Effect } from "../../../debugger/effects.ts";
import { RingsideError } from "../../../errors.ts";
import { contains, type Expression, parseExpression, writeExpression, writes } from "./syntax.ts";

export interface GuardOptions {
  /** Outside Debugger Mode an expression runs in HyperDbg's own process, where `poi(0)` is a crash and `@rax` is 0. */
  vmi?: boolean;
}

export function expressionEffects(expression: string): Effect[] {
  try {
    return writes(parseExpression(expression, 10)) ? ["write"] : ["read"];
  } catch {
    return ["execute", "write", "host"];
  }
}

/** One word in HyperDbg's language. Throws for what cannot be parsed, whoever has confirmed it. */
export function guardExpression(expression: string, options: GuardOptions = {}): string {
  return rebuild(parseExpression(expression, 10), options);
}

export function rebuild(node: Expression, { vmi }: GuardOptions): string {
  if (vmi && contains(node, ({ kind }) => kind === "state" || kind === "call"))
    throw new RingsideError("UNSUPPORTED", "In VMI mode an expression has only numbers, symbols and arithmetic.", {
      next: "Read memory with debug_memory, or registers in the script of a debug_hook.",
    });
  return writeExpression(node);
}

// The guard for expressions. HyperDbg pastes one unescaped into a script, so only what we rebuilt is ever sent.
import type { Effect } from "../../../debugger/effects.ts";
import { hex } from "../../../debugger/numbers.ts";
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

const COMPARISONS: Record<string, (left: bigint, right: bigint) => boolean> = {
  "==": (left, right) => left === right,
  "!=": (left, right) => left !== right,
  "<": (left, right) => left < right,
  ">": (left, right) => left > right,
  "<=": (left, right) => left <= right,
  ">=": (left, right) => left >= right,
};
const isLogic = (node: Expression) =>
  "operator" in node && (node.operator in COMPARISONS || ["&&", "||", "!"].includes(node.operator));

/**
 * HyperDbg compares only inside a script's `if`, so comparisons (unsigned) and logic are worked out here.
 * `evaluate` is given each rebuilt part that is left.
 */
export function evaluateExpression(
  expression: string,
  evaluate: (text: string) => Promise<bigint>,
  options: GuardOptions = {},
): Promise<bigint> {
  const settled = async (node: Expression): Promise<Expression> =>
    contains(node, isLogic) ? { kind: "constant", text: hex(await value(node)) } : node;
  const value = async (node: Expression): Promise<bigint> => {
    if (node.kind === "constant" && /^0x/.test(node.text)) return BigInt(node.text);
    if (node.kind === "unary") {
      if (node.operator === "!") return BigInt(!(await value(node.operand)));
      return evaluate(rebuild({ ...node, operand: await settled(node.operand) }, options));
    }
    if (node.kind === "call") {
      const args: Expression[] = [];
      for (const arg of node.args) args.push(await settled(arg));
      return evaluate(rebuild({ ...node, args }, options));
    }
    if (node.kind !== "binary") return evaluate(rebuild(node, options));
    const { operator, left, right } = node;
    if (operator === "&&") return BigInt(Boolean((await value(left)) && (await value(right))));
    if (operator === "||") return BigInt(Boolean((await value(left)) || (await value(right))));
    const compare = COMPARISONS[operator];
    if (compare) return BigInt(compare(await value(left), await value(right)));
    return evaluate(rebuild({ ...node, left: await settled(left), right: await settled(right) }, options));
  };
  return Promise.resolve().then(() => value(parseExpression(expression, 10)));
}

import { hex } from "../../debugger/numbers.ts";
import { contains, type Expression, parseExpression, writeExpression } from "./guard/syntax.ts";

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
export function evaluateExpression(expression: string, evaluate: (text: string) => Promise<bigint>): Promise<bigint> {
  const settled = async (node: Expression): Promise<Expression> =>
    contains(node, isLogic) ? { kind: "constant", text: hex(await value(node)) } : node;
  const value = async (node: Expression): Promise<bigint> => {
    if (node.kind === "constant" && /^0x/.test(node.text)) return BigInt(node.text);
    if (node.kind === "unary") {
      if (node.operator === "!") return BigInt(!(await value(node.operand)));
      return evaluate(writeExpression({ ...node, operand: await settled(node.operand) }));
    }
    if (node.kind === "call") {
      const args: Expression[] = [];
      for (const arg of node.args) args.push(await settled(arg));
      return evaluate(writeExpression({ ...node, args }));
    }
    if (node.kind !== "binary") return evaluate(writeExpression(node));
    const { operator, left, right } = node;
    if (operator === "&&") return BigInt(Boolean((await value(left)) && (await value(right))));
    if (operator === "||") return BigInt(Boolean((await value(left)) || (await value(right))));
    const compare = COMPARISONS[operator];
    if (compare) return BigInt(compare(await value(left), await value(right)));
    return evaluate(writeExpression({ ...node, left: await settled(left), right: await settled(right) }));
  };
  return Promise.resolve().then(() => value(parseExpression(expression, 10)));
}

// What V8 does not say about a script, read from its text.
import { type AnyNode, type Position, type Program, parse } from "acorn";

const IDLE = /^(?:Function|Class|Import|ExportAll)Declaration$|^EmptyStatement$/;

/** A place in a script's own text, as the parser has it: lines count from 1 and columns from 0. */
export type TextPlace = Pick<Position, "line" | "column">;

/** Undefined for syntax that is newer than the parser. */
export function parseScript(text: string, isModule: boolean): Program | undefined {
  try {
    const sourceType = isModule ? "module" : "script";
    return parse(text, { ecmaVersion: "latest", sourceType, locations: true, allowReturnOutsideFunction: true });
  } catch {
    return undefined;
  }
}

/** The first top-level statement that does something. */
export function firstActiveStatement({ body }: Program): AnyNode | undefined {
  return body.find(
    (node) => !("directive" in node) && !IDLE.test(("declaration" in node && node.declaration?.type) || node.type),
  );
}

/** Innermost first. */
export function nodesAround(tree: Program, { line, column }: TextPlace): AnyNode[] {
  const holds = ({ loc }: AnyNode) =>
    loc &&
    (loc.start.line - line || loc.start.column - column) <= 0 &&
    (loc.end.line - line || loc.end.column - column) > 0;
  const nodes: AnyNode[] = [];
  for (let node: AnyNode | undefined = tree; node; ) {
    nodes.unshift(node);
    const parts: (AnyNode | null)[] = Object.values(node).flat();
    node = parts.find((part) => part?.type && holds(part)) ?? undefined;
  }
  return nodes;
}

/** The dotted name of what is called, such as `Promise.reject`. A part that is no name is empty. */
export function calleeOf(call: AnyNode | undefined): string {
  const nameOf = (node: AnyNode): string => {
    if (node.type === "MemberExpression") return `${nameOf(node.object)}.${nameOf(node.property)}`;
    return node.type === "Identifier" ? node.name : "";
  };
  return call && "callee" in call ? nameOf(call.callee) : "";
}

/** Whether these nodes, innermost first, pass through the block of a `try` that has a `catch`. */
export function isInsideTry(nodes: AnyNode[]): boolean {
  return nodes.some((node, at) => node.type === "TryStatement" && node.handler && node.block === nodes[at - 1]);
}

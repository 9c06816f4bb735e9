// What V8 does not say about a script, read from its text.
import type { AnyNode, Program } from "acorn";
import type { P } from "./protocol.ts";
import type { Script } from "./scripts.ts";

const MAX_PARSED = 2 * 2 ** 20;
const IDLE = /^(?:Function|Class|Import|ExportAll)Declaration$|^EmptyStatement$/;
const trees = new WeakMap<Script, { text: string; tree: Program | undefined }>();

async function treeOf(script: Script): Promise<Program | undefined> {
  const [text, { parse }] = await Promise.all([script.text(), import("acorn")]);
  const known = trees.get(script);
  if (known?.text === text) return known.tree;
  let tree: Program | undefined;
  try {
    const sourceType = script.isModule ? "module" : "script";
    if (text.length <= MAX_PARSED)
      tree = parse(text, { ecmaVersion: "latest", sourceType, locations: true, allowReturnOutsideFunction: true });
  } catch {
    // Syntax that is newer than the parser.
  }
  trees.set(script, { text, tree });
  return tree;
}

/** Where the first top-level statement that does something begins. */
export async function firstStatement(script: Script): Promise<P.Debugger.Location> {
  const statement = (await treeOf(script))?.body.find(
    (node) => !("directive" in node) && !IDLE.test(("declaration" in node && node.declaration?.type) || node.type),
  );
  const { line = 1, column = 0 } = statement?.loc?.start ?? {};
  return { scriptId: script.id, lineNumber: script.startLine + line - 1, columnNumber: column };
}

/** The nodes around a place, innermost first. Empty if the script cannot be parsed. */
export async function nodesAround(script: Script, place: P.Debugger.Location): Promise<AnyNode[]> {
  const [line, column] = [place.lineNumber - script.startLine + 1, place.columnNumber ?? 0];
  const holds = ({ loc }: AnyNode) =>
    loc &&
    (loc.start.line - line || loc.start.column - column) <= 0 &&
    (loc.end.line - line || loc.end.column - column) > 0;
  const nodes: AnyNode[] = [];
  for (let node: AnyNode | undefined = await treeOf(script); node; ) {
    nodes.unshift(node);
    const parts: (AnyNode | null)[] = Object.values(node).flat();
    node = parts.find((part) => part?.type && holds(part)) ?? undefined;
  }
  return nodes;
}

/** Whether these nodes, innermost first, pass through the block of a `try` that has a `catch`. */
export function isInsideTry(nodes: AnyNode[]): boolean {
  return nodes.some((node, at) => node.type === "TryStatement" && node.handler && node.block === nodes[at - 1]);
}

// What V8 does not say about a script, read from its text.

import { type AnyNode, type Function as FunctionNode, type Position, type Program, parse } from "acorn";
import { ancestor, simple } from "acorn-walk";
import type { Generated, SourceMap } from "./source-map.ts";

const EXPORTER = /^(?:__vite_ssr_exportName__|_{1,2}export|__copyProps|__defProp|__webpack_require__\.d)$/;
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
  const contains = ({ loc }: AnyNode) =>
    loc &&
    (loc.start.line - line || loc.start.column - column) <= 0 &&
    (loc.end.line - line || loc.end.column - column) > 0;
  const nodes: AnyNode[] = [];
  for (let node: AnyNode | undefined = tree; node; ) {
    nodes.unshift(node);
    const parts: (AnyNode | null)[] = Object.values(node).flat();
    node = parts.find((part) => part?.type && contains(part)) ?? undefined;
  }
  return nodes;
}

/** Such as `Promise.reject`. A part that is no name is empty. */
function dottedName(node: AnyNode): string {
  if (node.type === "MemberExpression") return `${dottedName(node.object)}.${dottedName(node.property)}`;
  return node.type === "Identifier" ? node.name : "";
}

export function calleeOf(call: AnyNode | undefined): string {
  return call && "callee" in call ? dottedName(call.callee) : "";
}

export interface Member {
  object: string;
  property: string;
  at: Generated;
}

export function membersIn(tree: Program, locate: (place: TextPlace | undefined) => Generated): Member[] {
  const found: Member[] = [];
  simple(tree, {
    MemberExpression({ object, property, computed, loc }) {
      const name = property.type === "Literal" ? property.value : !computed && dottedName(property);
      if (object.type === "Identifier" && typeof name === "string")
        found.push({ object: object.name, property: name, at: locate(loc?.start) });
    },
  });
  return found;
}

/** Whether these nodes, innermost first, lie in a function through which a compiler exports a name. */
export function isExportGetter(nodes: AnyNode[]): boolean {
  const at = nodes.findIndex(({ type }) => type.includes("Function"));
  const [owner, ...outer] = at < 0 ? [] : nodes.slice(at);
  const call = outer.slice(0, 3).find(({ type }) => type === "CallExpression");
  const [callee, first] = [calleeOf(call), call?.type === "CallExpression" ? call.arguments[0] : undefined];
  const definesExport = callee === "Object.defineProperty" && !!first && /exports/.test(dottedName(first));
  return !!owner && "params" in owner && owner.params.length === 0 && (definesExport || EXPORTER.test(callee));
}

/** Whether these nodes, innermost first, pass through the block of a `try` that has a `catch`. */
export function isInsideTry(nodes: AnyNode[]): boolean {
  return nodes.some((node, at) => node.type === "TryStatement" && node.handler && node.block === nodes[at - 1]);
}

// The inspector knows neither functions by name nor what a minifier called them before, so they are found in the text.
export interface ScriptFunction {
  /** Its own name and that of what it is assigned to, in the script and in the source. */
  names: { generated: string; original: string }[];
  /** Its class, as the source calls it. */
  owner: string | undefined;
  /** The whole of what it is assigned to, such as `res.send` or `Cart.prototype.add`. */
  assignedTo: string | undefined;
  start: Generated;
  end: Generated;
  /** Its first statement. */
  entry: Generated;
}

/** Inner functions come before those that hold them. */
export function functionsIn(
  tree: Program,
  locate: (place: TextPlace | undefined) => Generated,
  map: SourceMap | undefined,
): ScriptFunction[] {
  const found: ScriptFunction[] = [];
  const placeOf = (node: AnyNode, edge: "start" | "end" = "start") => locate(node.loc?.[edge]);
  const namesOf = (...nodes: (AnyNode | null | undefined)[]) =>
    nodes
      .flatMap((node) => identifierOf(node) ?? [])
      .map((id) => ({ generated: id.name, original: map?.nameAt(placeOf(id)) ?? id.name }));
  try {
    ancestor(tree, {
      Function(node, _state, path) {
        const ancestors = path as AnyNode[];
        const parent = ancestors.at(-2);
        const owner = ancestors.findLastIndex(({ type }) => type === "ClassDeclaration" || type === "ClassExpression");
        found.push({
          names: namesOf(node.id, parent?.type.includes("Function") ? undefined : parent),
          owner: namesOf(ancestors[owner - 1], ancestors[owner])[0]?.original,
          assignedTo: parent?.type === "AssignmentExpression" ? dottedName(parent.left) : undefined,
          start: placeOf(node as AnyNode),
          end: placeOf(node as AnyNode, "end"),
          entry: placeOf(firstStatement(node)),
        });
      },
    });
  } catch {
    // A tree can be too deep to walk.
  }
  return found;
}

/** `wanted` is `name` or `Class.name`. */
export function isCalled({ names, owner, assignedTo }: ScriptFunction, wanted: string): boolean {
  if (wanted === assignedTo || wanted === assignedTo?.replace(".prototype.", ".")) return true;
  return names.some(({ original }) => wanted === original || (owner && wanted === `${owner}.${original}`));
}

export function encloses({ start, end }: ScriptFunction, place: Generated): boolean {
  const order = (a: Generated, b: Generated) => a.lineNumber - b.lineNumber || a.columnNumber - b.columnNumber;
  return order(start, place) <= 0 && order(place, end) <= 0;
}

/** A breakpoint before an inner function would slide into that. */
function firstStatement({ body }: FunctionNode): AnyNode {
  return (body.type === "BlockStatement" && body.body.find(({ type }) => type !== "FunctionDeclaration")) || body;
}

function identifierOf(node: AnyNode | null | undefined): (AnyNode & { name: string }) | undefined {
  if (!node) return undefined;
  if (node.type === "Identifier" || node.type === "PrivateIdentifier") return node;
  if (node.type === "MemberExpression") return identifierOf(node.property);
  if (node.type === "AssignmentExpression") return identifierOf(node.left);
  if ("key" in node) return identifierOf(node.key);
  return "id" in node ? identifierOf(node.id) : undefined;
}

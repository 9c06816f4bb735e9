// The inspector has no breakpoint by a function's name, so functions are found in the script's text.
import { type AnyNode, parse } from "acorn";
import { ancestor } from "acorn-walk";
import type { Generated } from "./source-map.ts";

const LENIENT = {
  ecmaVersion: "latest",
  locations: true,
  allowReturnOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowAwaitOutsideFunction: true,
} as const;

/** Where the bodies begin of the functions called `name` or `Class.name`. */
export function functionBodies(text: string, wanted: string): Generated[] {
  if (!text.includes(wanted.split(".").at(-1) ?? "")) return [];
  const bodies: Generated[] = [];
  try {
    ancestor(parse(text, LENIENT), {
      Function(node, _state, ancestors) {
        const [parent] = ancestors.slice(-2) as AnyNode[];
        const owner = (ancestors as AnyNode[]).findLastIndex(
          ({ type }) => type === "ClassDeclaration" || type === "ClassExpression",
        );
        const ownerName =
          nameOf(ancestors[owner] as AnyNode | undefined) ?? nameOf(ancestors[owner - 1] as AnyNode | undefined);
        const names = [node.id?.name, parent?.type.includes("Function") ? undefined : nameOf(parent)].flatMap((name) =>
          name ? [name, `${ownerName}.${name}`] : [],
        );
        const start = node.body.loc?.start;
        if (start && names.includes(wanted)) bodies.push({ lineNumber: start.line - 1, columnNumber: start.column });
      },
    });
  } catch {
    // What cannot be parsed has no functions to offer.
  }
  return bodies;
}

function nameOf(node: AnyNode | null | undefined): string | undefined {
  if (!node) return undefined;
  if (node.type === "Identifier" || node.type === "PrivateIdentifier") return node.name;
  if (node.type === "MemberExpression") return nameOf(node.property);
  if (node.type === "AssignmentExpression") return nameOf(node.left);
  if ("key" in node) return nameOf(node.key);
  return "id" in node ? nameOf(node.id) : undefined;
}

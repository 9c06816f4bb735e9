// A compiler turns an imported `sum` into a member such as `lib_1.sum`, and no map says so. The source's own lines do.
import { splitLines } from "../../base/strings.ts";
import type { P } from "./protocol.ts";
import type { Script } from "./scripts.ts";

const WORD = /[\p{ID_Continue}$]+/gu;
const IMPORT = /^[ \t]*import\s+(?!type\s)([^"'`;()]{1,5000}?)\s*\bfrom\s*["']/gm;

/** By local name, the name that its module exports. A namespace's is `*`. */
export function importsOf(source: string): Map<string, string> {
  const found = new Map<string, string>();
  for (const [, clause = ""] of source.matchAll(IMPORT)) {
    const [outside = "", inside = ""] = clause.replace(/\/\/.*|\/\*[^*]*\*\//g, "").split(/[{}]/);
    const entries = (list: string) => list.split(",").map((entry) => entry.trim().split(/\s+/));
    for (const [first = "", , local] of entries(outside)) if (first) found.set(local ?? first, local ? "*" : "default");
    for (const words of entries(inside))
      if (words[0] && words.length % 2 === 1) found.set(words.at(-1) ?? "", words[0]);
  }
  return found;
}

/** For each imported name that the expression has, what the compiled script calls it. */
export async function importedNames(expression: string, script: Script, location: P.Debugger.Location) {
  const found = new Map<string, string>();
  const [map, position] = [await script.map(), await script.position(location)];
  const source = map && position && (await script.sourceText(position.file));
  if (!source) return found;
  const words = new Set(expression.match(WORD));
  const wanted = [...importsOf(source)].filter(([local]) => words.has(local));
  if (wanted.length === 0) return found;
  const [lines, written, members] = [splitLines(source), new Set(source.match(WORD)), await script.members()];
  for (const [local, exported] of wanted) {
    const uses = members.flatMap(({ object, property, at }) => {
      const from = !written.has(object) && (exported === "*" || property === exported) && map.original(at);
      if (!from || from.file !== position.file) return [];
      // The map's column may be that of a bracket or a keyword before the name.
      const first = lines[from.line - 1]
        ?.slice(map.originalColumn(at))
        .match(WORD)
        ?.find((word) => word !== "new");
      return first === local ? (exported === "*" ? object : `${object}[${JSON.stringify(property)}]`) : [];
    });
    if (uses[0]) found.set(local, uses[0]);
  }
  return found;
}

/** In a block, the names hide nothing afterwards, and the value is still that of the code. */
export function withNames(code: string, names: Map<string, string>): string {
  const constants = [...names].map(([local, compiled]) => `${local} = ${compiled}`);
  return constants.length > 0 ? `{ const ${constants.join(", ")};\n${code}\n}` : code;
}

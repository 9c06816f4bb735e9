// Real Windows programs and their dumps, built once and kept in .cache/programs.
import { readFileSync } from "node:fs";

export {
  buildMsvcObject,
  buildOrder,
  buildProgram,
  crashDump,
  DUMP_ON_CRASH,
  ORDER_SOURCE,
} from "../../scripts/lib/programs.mjs";

/** The number of the one line that holds `fragment`, so that no test spells out a line number. */
export function lineOf(file: string, fragment: string): number {
  const lines = readFileSync(file, "utf8").split("\n");
  const found = lines.flatMap((line, index) => (line.includes(fragment) ? [index + 1] : []));
  if (found.length !== 1) throw new Error(`${found.length} lines of ${file} hold "${fragment}".`);
  return found[0] as number;
}

/** Names the lines of one file by their function and a fragment of their text. */
export function lineFinder(file: string) {
  return (name: string, fragment: string) => ({ function: name, file, line: lineOf(file, fragment) });
}

import type { Frame } from "../../../../target/model.ts";
import type { Parts } from "../../client/adapter.ts";
import type { P } from "../../protocol/messages.ts";

const STANDARD =
  "archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag fmt go " +
  "hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime slices sort " +
  "strconv strings structs sync syscall testing text time unicode unique vendor weak";
const ROOT = `(?:${STANDARD.replaceAll(" ", "|")})`;
const STANDARD_FILE = new RegExp(`(?:^|/src/)${ROOT}/`);
/** Some of the runtime's assembly belongs to no package. */
const STANDARD_FUNCTION = new RegExp(`^(?:${ROOT}[./]|\\w+$)`);
const NOT_WRITTEN_HERE = /\/pkg\/mod\/|@v\d[^/]*\/|(?:^|\/)_testmain\.go$/;

/** Both file and function must be the standard library's: a user may have a package `log`, or a folder `src/net`. */
export function isSystem({ function: name = "", source }: Pick<Frame, "function" | "source">): boolean {
  const file = source?.file.replaceAll("\\", "/");
  if (!file || NOT_WRITTEN_HERE.test(file)) return true;
  // Delve gives only the last part of some packages' paths, as in `http.Serve`.
  const inItsFolder = !name.startsWith("main.") && /(?:^|[/@-])go[^/]*\/(?:[^/]+\/){0,2}src\//i.test(file);
  return STANDARD_FILE.test(file) && (STANDARD_FUNCTION.test(name) || inItsFolder);
}

export function isOwn({ name, source, line }: P.StackFrame): boolean {
  return !isSystem({ function: name, source: source?.path ? { file: source.path, line } : undefined });
}

export async function recordedFiles({ connection }: Parts, name: string): Promise<string[]> {
  const expression = `dlv sources (^|/)${name.replace(/\W/g, ".")}$`;
  const files = (await connection.request("evaluate", { expression, context: "repl" })).result.split("\n");
  return files.filter(Boolean);
}

import { RingsideError } from "../errors.ts";
import type { OpenRequest } from "./engine.ts";

/** Splits at spaces outside quotes. A backslash is itself, as Windows paths need. */
export function commandWords(command: string): string[] {
  const words = command.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+|["']/g) ?? [];
  if (words.length === 0 || words.some((word) => /^["']$|^(?:&&?|\|\|?|;|[<>]+)$/.test(word)))
    throw new RingsideError(
      "INVALID_ARGUMENT",
      "command is one test command, with its quotes closed and no shell syntax.",
      {
        next: "Give it as in `npx vitest run`; use cwd, env and args for the rest.",
      },
    );
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/** The language of a test run, by its first word. Undefined for any other request. */
export function testLanguage(request: OpenRequest): "python" | "go" | "javascript" | undefined {
  if (request.kind !== "launch" || request.form !== "test") return undefined;
  const name = request.program.replace(/^.*[\\/]|\.(?:exe|cmd)$/gi, "").toLowerCase();
  if (/^(?:python[\d.]*|py|pytest(?:-3)?|py\.test|unittest)$/.test(name)) return "python";
  return name === "go" ? "go" : "javascript";
}

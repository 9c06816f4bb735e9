import { z } from "zod";
import type { LaunchRequest } from "../debugger/engine.ts";
import { environment, location, path, waiting, word, words } from "./arguments.ts";
import { openingPlan } from "./opening.ts";
import { absolute } from "./paths.ts";
import { invalid } from "./plans.ts";
import { defineTool } from "./tool.ts";

/** Splits at spaces outside quotes. A backslash is itself, as Windows paths need. */
function commandWords(command: string): string[] {
  const words = command.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+|["']/g) ?? [];
  if (words.length === 0 || words.some((word) => /^["']$|^(?:&&?|\|\|?|;|[<>]+)$/.test(word)))
    throw invalid(
      "command is one test command, with its quotes closed and no shell syntax.",
      "Give it as in `npx vitest run`; use cwd, env and args for the rest.",
    );
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

export const test = defineTool({
  name: "debug_test",
  group: "run",
  description:
    "Run node --test, vitest, jest, pytest, unittest or go test, and stop in the test at its first failure. debug_continue goes to the next.",
  schema: z.strictObject({
    command: word.min(1),
    args: words.optional(),
    cwd: path.optional(),
    env: environment.optional(),
    break_at: z.array(location).max(100).optional(),
    ...waiting,
  }),
  leastEffects: ["spawn", "breakpoint"],
  effects: ["spawn", "breakpoint", "host"],
  plan({ command, args = [], cwd = ".", env = {}, break_at: breakAt }, context) {
    const [program = "", ...leading] = commandWords(command);
    const request: LaunchRequest = {
      kind: "launch",
      form: "test",
      program,
      args: [...leading, ...args],
      cwd: absolute(cwd),
      env,
      followChildren: undefined,
      stopOnEntry: false,
      options: {},
    };
    return openingPlan(
      { request, engine: undefined, breakAt, stay: false, shownEnv: env, effects: ["breakpoint"] },
      context,
    );
  },
});

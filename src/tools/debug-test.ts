import * as z from "zod";
import { invalid } from "../base/errors.ts";
import { absolute } from "../base/paths.ts";
import { splitWords } from "../base/strings.ts";
import { word, words } from "../target/launch-type.ts";
import type { LaunchRequest } from "../target/requests.ts";
import { engine, environment, location, path, waiting } from "./shared/arguments.ts";
import { OPENING_MS, openingPlan } from "./shared/opening.ts";
import { defineTool } from "./shared/tool.ts";

const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;

/** The words of the command, and the variables that are set before it. */
function parseCommand(command: string) {
  const { words, unclosed, operator } = splitWords(command);
  const first = words.findIndex((part) => !ASSIGNMENT.test(part));
  if (first < 0 || unclosed || operator)
    throw invalid(
      "command is one test command, with its quotes closed and no shell syntax.",
      "Give it as in `npx vitest run`; use cwd, env and args for the rest.",
    );
  const variables = words.splice(0, first).map((part) => (ASSIGNMENT.exec(part) ?? []).slice(1));
  return { words, variables: Object.fromEntries(variables) as Record<string, string> };
}

export const debugTest = defineTool({
  name: "debug_test",
  group: "run",
  description:
    "Run {testRunners}, cargo test, ctest or a GoogleTest program, and stop in the test at its first failure. debug_continue goes to the next.",
  schema: z.strictObject({
    command: word.min(1),
    args: words.optional(),
    cwd: path.optional(),
    env: environment.optional(),
    break_at: z.array(location).max(100).optional(),
    engine,
    ...waiting,
  }),
  leastEffects: ["spawn", "breakpoint"],
  effects: ["spawn", "breakpoint", "host"],
  slowMs: OPENING_MS,
  plan({ command, args = [], cwd = ".", env: given, break_at: breakAt, engine }, context) {
    const {
      words: [program = "", ...leading],
      variables,
    } = parseCommand(command);
    const env = { ...variables, ...given };
    const request: LaunchRequest = {
      kind: "launch",
      engine,
      form: "test",
      program,
      args: [...leading, ...args],
      cwd: absolute(cwd),
      env,
      followChildren: undefined,
      stopOnEntry: false,
      options: {},
    };
    return openingPlan({ request, breakAt, stay: false, shownEnv: env, effects: ["breakpoint"] }, context);
  },
});

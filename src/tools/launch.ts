import { z } from "zod";
import { EFFECTS } from "../debugger/effects.ts";
import type { LaunchRequest } from "../debugger/engine.ts";
import { engine, environment, location, path, text, waiting, word, words } from "./arguments.ts";
import { openingPlan } from "./opening.ts";
import { absolute } from "./paths.ts";
import { invalid } from "./plans.ts";
import { defineTool } from "./tool.ts";

const FORMS = ["program", "command", "module", "url"] as const;

export const launch = defineTool({
  name: "debug_launch",
  group: "core",
  description: "Start a program and run to its first stop, crash or exit. Returns stack, source and locals.",
  schema: z.strictObject({
    program: path.optional().describe("Path of an executable, script or Go package"),
    command: word.min(1).optional().describe("A command line that starts Node programs, such as npm run dev"),
    module: text(1000).optional().describe("As for python -m. Other libraries need justMyCode false in launch.json"),
    url: text(4096).optional().describe("A page; cwd is the web root"),
    launch_config: text(200).optional().describe("A name in cwd's .vscode/launch.json"),
    args: words.optional(),
    cwd: path.optional(),
    env: environment.optional(),
    break_at: z.array(location).max(100).optional().describe("file:line, function, module!symbol or 0xADDRESS"),
    stop_on_entry: z.boolean().optional(),
    follow_children: z.boolean().optional(),
    engine: engine.describe("Found from the program, or dbgeng, v8, debugpy, delve, lldb-dap, gdb"),
    ...waiting,
  }),
  leastEffects: ["spawn"],
  // A configuration may attach, and may hold any debugger command.
  effects: EFFECTS.filter((effect) => effect !== "read"),
  plan(args, context) {
    const wrongForms = () => invalid(`Give exactly one of ${FORMS.join(", ")}, or launch_config.`);
    const [form, other] = FORMS.filter((name) => args[name] !== undefined);
    if (other) throw wrongForms();
    const subject = form && { form, program: form === "program" ? absolute(args[form] ?? "") : (args[form] ?? "") };
    const { launch_config: name, engine, break_at: breakAt } = args;
    const { follow_children: followChildren, stop_on_entry: stopOnEntry } = args;
    if (name !== undefined) {
      const given = { subject, args: args.args, env: args.env, followChildren, stopOnEntry, engine };
      return import("./launch-config/plan.ts").then(({ configurationPlan }) =>
        configurationPlan(name, args.cwd, given, { breakAt }, context),
      );
    }
    if (!subject) throw wrongForms();
    const request: LaunchRequest = {
      kind: "launch",
      ...subject,
      args: args.args ?? [],
      cwd: args.cwd === undefined ? undefined : absolute(args.cwd),
      env: args.env ?? {},
      followChildren,
      stopOnEntry: stopOnEntry ?? false,
      options: {},
    };
    return openingPlan({ request, engine, breakAt, stay: request.stopOnEntry, shownEnv: request.env }, context);
  },
});

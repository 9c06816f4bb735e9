import * as z from "zod";
import { invalid } from "../base/errors.ts";
import { absolute } from "../base/paths.ts";
import { EFFECTS } from "../target/effects.ts";
import { word, words } from "../target/launch-type.ts";
import type { LaunchRequest } from "../target/requests.ts";
import { engine, environment, location, path, text, waiting } from "./shared/arguments.ts";
import { configurationPlan } from "./shared/launch-configuration.ts";
import { OPENING_MS, openingPlan } from "./shared/opening.ts";
import { defineTool } from "./shared/tool.ts";
import { untilOutput } from "./shared/until-output.ts";

const FORMS = ["program", "command", "module", "url"] as const;

export const debugLaunch = defineTool({
  name: "debug_launch",
  group: "core",
  description: "Start a program and run to its first stop, crash or exit. Returns stack, source and locals.",
  schema: z.strictObject({
    program: path.optional().describe("Path of an executable, script or Go package"),
    command: word.min(1).optional().describe("A command line that starts Node programs, such as npm run dev"),
    module: text(1000).optional().describe("As for python -m"),
    url: text(4096).optional().describe("A page; cwd is the web root"),
    launch_config: text(200).optional().describe("A name in cwd's .vscode/launch.json"),
    args: words.optional(),
    cwd: path.optional(),
    env: environment.optional(),
    break_at: z.array(location).max(100).optional().describe("file:line, function, module!symbol or 0xADDRESS"),
    stop_on_entry: z.boolean().optional(),
    ...untilOutput,
    follow_children: z.boolean().optional(),
    track_heap: z.boolean().optional().describe("Windows: stop at heap misuse; debug_profile heap shows leaks"),
    dump_on_crash: path.optional().describe("A folder"),
    engine: engine.describe("Found from the program, or {engines}"),
    ...waiting,
  }),
  leastEffects: ["spawn"],
  // A configuration may attach, and may hold any debugger command.
  effects: EFFECTS.filter((effect) => effect !== "read"),
  slowMs: OPENING_MS,
  plan(args, context) {
    const wrongForms = () => invalid(`Give exactly one of ${FORMS.join(", ")}, or launch_config.`);
    const [form, other] = FORMS.filter((name) => args[name] !== undefined);
    if (other) throw wrongForms();
    const subject = form && { form, program: form === "program" ? absolute(args[form] ?? "") : (args[form] ?? "") };
    const { launch_config: name, engine, break_at: breakAt } = args;
    const { follow_children: followChildren, stop_on_entry: stopOnEntry, track_heap: trackHeap } = args;
    const crashDumps = args.dump_on_crash === undefined ? undefined : absolute(args.dump_on_crash);
    const watching = { breakAt, crashDumps, untilOutput: args.until_output };
    if (name !== undefined) {
      const given = { subject, args: args.args, env: args.env, followChildren, stopOnEntry, engine };
      return configurationPlan(name, args.cwd, given, { ...watching, trackHeap }, context);
    }
    if (!subject) throw wrongForms();
    const request: LaunchRequest = {
      kind: "launch",
      engine,
      ...subject,
      args: args.args ?? [],
      cwd: args.cwd === undefined ? undefined : absolute(args.cwd),
      env: args.env ?? {},
      followChildren,
      trackHeap,
      stopOnEntry: stopOnEntry ?? false,
      options: {},
    };
    return openingPlan({ request, ...watching, stay: request.stopOnEntry, shownEnv: request.env }, context);
  },
});

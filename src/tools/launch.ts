import { z } from "zod";
import type { BreakpointRequest } from "../debugger/breakpoints.ts";
import type { Effect } from "../debugger/effects.ts";
import type { LaunchRequest } from "../debugger/engine.ts";
import { withAtLeast } from "../debugger/jobs.ts";
import { parseLocation } from "../debugger/locations.ts";
import type { Session } from "../debugger/session.ts";
import { breakpointRow } from "../render/breakpoints.ts";
import { engine, location, path, text, waiting } from "./arguments.ts";
import { absolute, pathEffects } from "./paths.ts";
import { combined, invalid, OPENING_MS } from "./plans.ts";
import { report } from "./report.ts";
import { defineTool } from "./tool.ts";

const FORMS = ["program", "command", "module", "url"] as const;

const word = z
  .string()
  .max(32_767)
  .refine((value) => !value.includes("\0"), "a program cannot be given NUL");
const variableName = z.string().regex(/^[^=\0]+$/);

export const launch = defineTool({
  name: "debug_launch",
  group: "core",
  description: "Start a program and run to its first stop, crash or exit. Returns stack, source and locals.",
  schema: z.strictObject({
    program: path.optional(),
    command: word.min(1).optional().describe("A command line that starts Node programs, such as npm run dev"),
    module: text(1000).optional().describe("As for python -m"),
    url: text(4096).optional().describe("A page; cwd is the web root"),
    args: z.array(word).max(1000).optional(),
    cwd: path.optional(),
    env: z.record(variableName, word).optional(),
    break_at: z.array(location).max(100).optional().describe("file:line, function, module!symbol or 0xADDRESS"),
    stop_on_entry: z.boolean().optional(),
    follow_children: z.boolean().optional(),
    engine,
    ...waiting,
  }),
  leastEffects: ["spawn"],
  effects: ["spawn", "breakpoint", "host"],
  plan(args, context) {
    const { sessions, job } = context;
    const [form, other] = FORMS.filter((name) => args[name] !== undefined);
    if (!form || other) throw invalid(`Give exactly one of ${FORMS.join(", ")}.`);
    const subject = args[form] ?? "";
    const request: LaunchRequest = {
      kind: "launch",
      form,
      program: form === "program" ? absolute(subject) : subject,
      args: args.args ?? [],
      cwd: args.cwd === undefined ? undefined : absolute(args.cwd),
      env: args.env ?? {},
      followChildren: args.follow_children,
      stopOnEntry: args.stop_on_entry ?? false,
      options: {},
    };
    const wanted = (args.break_at ?? []).map(
      (at): BreakpointRequest => ({ at, site: { kind: "code", location: parseLocation(at) } }),
    );
    const effects: Effect[] = ["spawn", ...pathEffects(form === "program" ? request.program : undefined, request.cwd)];
    if (wanted.length > 0) effects.push("breakpoint");
    const action = [
      `Launch the ${form} ${JSON.stringify([request.program, ...request.args])}`,
      request.cwd && `in ${request.cwd}`,
      args.env && `with the environment ${JSON.stringify(args.env)}`,
      request.followChildren && "following its children",
      wanted.length > 0 && `and break at ${JSON.stringify(args.break_at)}`,
    ];

    const start = async (session: Session) => {
      try {
        if (wanted.length > 0) await session.breakpoints.add(wanted);
        if (!args.stop_on_entry) await session.run.resume({}, job);
      } catch (error) {
        // An error names no session, so nobody would know to close it.
        if (!session.closed) await sessions.close(session, "terminate");
        throw error;
      }
      const unbound = session.breakpoints.list().filter(({ binding }) => !binding.bound);
      return report(session, context, { style: "brief" }, { rows: unbound.map(breakpointRow) });
    };
    return {
      effects: combined(effects),
      action: action.filter(Boolean).join(" "),
      async run() {
        const session = await sessions.open(request, args.engine, withAtLeast(job, OPENING_MS), context.sourceRoots);
        return sessions.use(session, () => start(session));
      },
    };
  },
});

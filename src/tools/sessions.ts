import { z } from "zod";
import type { BreakpointRequest } from "../debugger/breakpoints.ts";
import type { Effect } from "../debugger/effects.ts";
import type { AttachRequest, LaunchRequest } from "../debugger/engine.ts";
import { withAtLeast } from "../debugger/jobs.ts";
import { parseLocation } from "../debugger/locations.ts";
import { DISPOSITIONS, type Disposition } from "../debugger/model.ts";
import type { Session } from "../debugger/session.ts";
import { breakpointRow } from "../render/breakpoints.ts";
import { sessionResult, sessionRow } from "../render/state.ts";
import { counted } from "../render/text.ts";
import { descriptionRow } from "../render/triage.ts";
import { inSession, location, path, pid, text, waiting } from "./arguments.ts";
import { absolute, pathEffects } from "./paths.ts";
import { combined } from "./plans.ts";
import { report } from "./report.ts";
import { defineTool } from "./tool.ts";

/** `timeout_ms` limits the wait for a stop; starting the target has at least this long. */
const OPENING_MS = 30_000;

const engine = text(64).optional();
const word = z
  .string()
  .max(32_767)
  .refine((value) => !value.includes("\0"), "a program cannot be given NUL");
const variableName = z.string().regex(/^[^=\0]+$/);

const launch = defineTool({
  name: "debug_launch",
  group: "core",
  description: "Start a program and run to its first stop, crash or exit. Returns stack, source and locals.",
  schema: z.strictObject({
    program: path,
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
    const request: LaunchRequest = {
      kind: "launch",
      program: absolute(args.program),
      args: args.args ?? [],
      cwd: args.cwd === undefined ? undefined : absolute(args.cwd),
      env: args.env ?? {},
      followChildren: args.follow_children ?? false,
    };
    const wanted = (args.break_at ?? []).map(
      (at): BreakpointRequest => ({ at, site: { kind: "code", location: parseLocation(at) } }),
    );
    const effects: Effect[] = ["spawn", ...pathEffects(request.program, request.cwd)];
    if (wanted.length > 0) effects.push("breakpoint");
    const action = [
      `Launch ${JSON.stringify([request.program, ...request.args])}`,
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
        const session = await sessions.open(request, args.engine, withAtLeast(job, OPENING_MS));
        return sessions.use(session, () => start(session));
      },
    };
  },
});

const attach = defineTool({
  name: "debug_attach",
  group: "core",
  description: "Attach to a running process and stop it.",
  schema: z.strictObject({ pid: pid.optional(), engine, noninvasive: z.boolean().optional(), ...waiting }),
  leastEffects: ["attach"],
  effects: ["attach"],
  plan(args, context) {
    const { sessions, job, observing } = context;
    const noninvasive = observing || (args.noninvasive ?? false);
    const request: AttachRequest = { kind: "attach", pid: args.pid, noninvasive };
    const subject = args.pid === undefined ? "the target that the operator named" : `process ${args.pid}`;
    return {
      effects: ["attach"],
      action: `Attach to ${subject}${noninvasive ? ", noninvasively" : ""}`,
      async run() {
        const session = await sessions.open(request, args.engine, withAtLeast(job, OPENING_MS));
        const { info, state } = session.target;
        const triaged = state.kind === "stopped" && state.stop.crash !== undefined;
        const rows = triaged ? [] : [descriptionRow(info.description)];
        return sessions.use(session, () => report(session, context, { style: "brief" }, { rows }));
      },
    };
  },
});

const list = defineTool({
  name: "debug_sessions",
  group: "core",
  description: "List sessions. Other tools need `session` only while there are several.",
  schema: z.strictObject({}),
  leastEffects: ["read"],
  effects: ["read"],
  plan: (_, { sessions }) => ({
    effects: ["read"],
    action: "List the sessions",
    async run() {
      const open = sessions.list();
      const notes = open.some(({ target }) => target.info.simulated) ? ["This is a simulation."] : [];
      return { state: counted(open.length, "session"), rows: open.map(sessionRow), notes };
    },
  }),
});

/** What would happen anyway when the server ends needs no permission: a session can always be closed. */
function closingEffect({ target, disposition }: Session, chosen: Disposition | undefined): Effect {
  if (chosen === undefined || chosen === disposition || target.info.origin === "dump") return "read";
  return chosen === "terminate" && target.info.origin === "attached" ? "write" : "control";
}

const close = defineTool({
  name: "debug_close",
  group: "core",
  description: "End a session. By default a launched target is ended and an attached one runs on.",
  schema: z.strictObject({ ...inSession, target: z.enum(DISPOSITIONS).optional() }),
  leastEffects: ["read"],
  effects: ["read", "control", "write"],
  urgent: true,
  plan(args, { sessions }) {
    const session = sessions.get(args.session);
    return {
      effects: [closingEffect(session, args.target)],
      session,
      action: `Close the session and ${args.target ?? session.disposition} its target`,
      run: async () => sessionResult(session, { notes: [await sessions.close(session, args.target)] }),
    };
  },
});

export const SESSION_TOOLS = [launch, attach, list, close];

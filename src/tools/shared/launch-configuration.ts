// The plan of a debug_launch that names a configuration.
import { type CallContext, untilLimit } from "../../base/async.ts";
import { invalid, messageOf, RingsideError } from "../../base/errors.ts";
import { type Overrides, resolveConfiguration } from "../../launch-json/resolve.ts";
import type { Row } from "../../render/result.ts";
import type { Session } from "../../session/session.ts";
import type { SetupCommand } from "../../target/launch-type.ts";
import { type Opening, openingPlan, withInjection } from "./opening.ts";
import type { Plan, ToolContext } from "./tool.ts";

/** These come from Ringside alone, and quote nothing from the request. */
const OWN_WORDS = ["CANCELLED", "TOO_MANY_SESSIONS"];

const remarkText = (remark: string) => `not honoured: ${remark}`;
const remarkRow = (remark: string): Row => ({ kind: "not_honoured", text: remarkText(remark), fields: { remark } });

export async function configurationPlan(
  name: string,
  cwd: string | undefined,
  given: Overrides,
  { trackHeap, ...watching }: Pick<Opening, "breakAt" | "crashDumps" | "untilOutput"> & { trackHeap?: boolean },
  context: ToolContext,
): Promise<Plan> {
  const { remarks, envFiles, setup, builds, ...resolved } = await resolveConfiguration(name, cwd, given, {
    engines: context.sessions.options.engines,
    roots: await context.sourceRoots(),
    noninvasive: context.observing,
    mayBuild: context.treats(["host"]) !== "refuses",
  });
  if (resolved.request.kind === "launch") resolved.request.trackHeap = trackHeap;
  else if (trackHeap) throw invalid("This configuration attaches, and track_heap needs a launch.", "Leave it out.");
  const { options = {} } = resolved.request;
  const details = [
    `with the engine ${resolved.request.engine}`,
    ...builds.map(({ command, args, cwd, env }) => {
      const variables = Object.keys(env).length > 0 ? ` with ${JSON.stringify(env)}` : "";
      return `after running ${JSON.stringify([command, ...args])} in ${cwd}${variables}`;
    }),
    envFiles.length > 0 && `the variables in ${JSON.stringify(envFiles)}`,
    Object.keys(options).length > 0 && `the settings ${JSON.stringify(options)}`,
    setup.length > 0 && `the commands ${JSON.stringify(setup.map(({ text }) => text))}`,
    `as the project's launch.json (untrusted text) has it for ${JSON.stringify(name)}`,
  ];
  const opening = openingPlan(
    {
      ...resolved,
      ...watching,
      details: details.filter((part) => part !== false),
      stay:
        resolved.request.kind === "launch"
          ? resolved.request.stopOnEntry
          : (given.stopOnEntry ?? !watching.breakAt?.length),
      prepare: async (session, call) =>
        [...remarks, ...(await runSetup(session, setup, untilLimit(call)))].map(remarkRow),
    },
    context,
  );
  const plan = await withInjection(opening, resolved.request, context);
  return {
    effects: plan.effects,
    causes: plan.causes?.filter(({ part }) => part === "pid" || part === "dump_on_crash"),
    action: plan.action,
    run: () =>
      plan.run().catch((error: unknown) => {
        if (!(error instanceof RingsideError) || OWN_WORDS.includes(error.code)) throw error;
        // An engine's message may quote the request, whose text is the file's here and not the caller's.
        throw new RingsideError(error.code, `The configuration ${JSON.stringify(name)} did not start.`, {
          next: "Correct the cause shown, or override the setting with an argument.",
          detail: [error.message, error.next, ...remarks.map(remarkText), error.detail].filter(Boolean).join("\n"),
        });
      }),
  };
}

/** Returns a remark for each failure that the file said to pass over. */
async function runSetup(session: Session, setup: SetupCommand[], call: CallContext): Promise<string[]> {
  const failures: string[] = [];
  for (const { text, ignoreFailure } of setup)
    try {
      const commands = session.need("commands");
      await session.run.interruptible(call, (own) => commands.run(text, undefined, own));
    } catch (error) {
      call.signal.throwIfAborted();
      const why = (error instanceof RingsideError && error.detail) || messageOf(error);
      const failure = `${text} failed: ${why}`.slice(0, 300);
      if (!ignoreFailure) throw new RingsideError("COMMAND_FAILED", "A set-up command failed.", { detail: failure });
      failures.push(failure);
    }
  return failures;
}

import type * as z from "zod";
import type { CallContext } from "../../base/async.ts";
import { invalid, unsupported } from "../../base/errors.ts";
import type { Pages } from "../../render/pages.ts";
import type { Result } from "../../render/result.ts";
import type { Action, Cause, DeclaredEffects } from "../../safety/action.ts";
import type { Session } from "../../session/session.ts";
import type { Sessions } from "../../session/sessions.ts";
import type { AddressSpace } from "../../target/capabilities.ts";
import { combined, type Effect } from "../../target/effects.ts";
import type { FrameRef } from "../../target/model.ts";

/** What an engine's guard may find in an expression. */
export const EXPRESSION_EFFECTS: readonly Effect[] = ["read", "execute", "write", "host"];

const READING_FORM =
  "An expression only reads if it is names, members, indexes and operators, with no call or assignment.";

export interface SessionPlan extends Pick<Plan, "causes" | "action" | "run"> {
  effects?: readonly Effect[];
  /** The method of the session that throws unless the target is in the state that the plan needs. */
  needs?: "checkAlive" | "readable" | "stop" | "resumable";
  /** Throws if the target cannot do it. It runs after the policy, whose refusal says more. */
  check?(): unknown;
}

/** Its effects are those given, and those of its causes. */
export function sessionPlan(session: Session, { sessions, call }: ToolContext, plan: SessionPlan): Plan {
  const { causes = [], action, needs } = plan;
  const effects = combined([...(plan.effects ?? []), ...causes.flatMap((cause) => cause.effects)]);
  const whenReady = <T>(work: () => Promise<T>) =>
    sessions.use(session, call, () => {
      if (needs) session[needs]();
      plan.check?.();
      return work();
    });
  return { effects, causes, session, action, check: () => whenReady(async () => {}), run: () => whenReady(plan.run) };
}

/** Throws unless the target can reach this address space. */
export function checkSpace(session: Session, space: AddressSpace): void {
  if (!space.physical && space.pid === undefined) return;
  const memory = session.need("memory");
  if (!memory.checkSpace) throw unsupported("This target has one address space.", "Leave out physical and pid.");
  memory.checkSpace(space);
}

/** With `mayExecute`, a call of what looks like a built-in counts as the program's own code. */
export function expressionCauses(session: Session, expressions: (string | undefined)[], mayExecute = false): Cause[] {
  const { target } = session;
  return expressions
    .filter((text) => text !== undefined)
    .map((text) => ({
      part: JSON.stringify(text),
      effects: mayExecute && target.mayProveToExecute?.(text) ? ["execute"] : session.expressionEffects(text),
      instead: target.whyNotARead?.(text) ?? READING_FORM,
    }));
}

/**
 * For expressions that run at later hits, when nobody can be asked. Their calls run unchecked, as `execute`, where that
 * needs no question or the person is asked about it anyway.
 */
export function standingCauses(session: Session, expressions: (string | undefined)[], context: ToolContext) {
  const asksAnyway = expressionEffects(session, expressions).includes("execute");
  const mayExecute = asksAnyway || context.treats(["execute"], session) === "runs";
  return { mayExecute, causes: expressionCauses(session, expressions, mayExecute) };
}

export function expressionEffects(session: Session, expressions: (string | undefined)[]): Effect[] {
  return expressions.flatMap((expression) => (expression === undefined ? [] : session.expressionEffects(expression)));
}

/** Those of `names` that ask for something. Some clients fill every argument that they do not use with 0 or false. */
export function used<Args extends object>(args: Args, names: readonly (keyof Args & string)[]): string[] {
  return names.filter((name) => (Array.isArray(args[name]) ? args[name].length > 0 : Boolean(args[name])));
}

/** An argument that would be ignored is a misunderstanding, and is better named than passed over. */
export function refuseUnused<Args extends object>(args: Args, names: (keyof Args & string)[], use: string): void {
  const unused = used(args, names);
  if (unused.length === 0) return;
  const listed = unused.join(", ");
  throw invalid(`${listed} cannot be used with ${use}.`, `Call again without ${listed}.`);
}

/** The words that name a frame in a question to a person. */
export function frameText({ thread, frame }: Partial<FrameRef>): string {
  return `${frame === undefined ? "" : ` in frame ${frame}`}${thread === undefined ? "" : ` on thread ${thread}`}`;
}

export const TOOL_GROUPS = ["core", "run", "native", "dumps", "hypervisor", "profile"] as const;
export type ToolGroup = (typeof TOOL_GROUPS)[number];

export interface ToolContext {
  sessions: Sessions;
  /** Holds the rest of results that were cut. */
  pages: Pages;
  call: CallContext;
  /** The client's roots and the configured source folders. */
  sourceRoots(): Promise<string[]>;
  /** True in `--mode observe`, where attaching is noninvasive wherever the engine can. */
  observing: boolean;
  /** What the policy does with these effects: `refuses` is also for a question that this client cannot put. */
  treats(effects: readonly Effect[], session?: Session): "runs" | "asks" | "refuses";
  /** For a part of the call that is not in its plan: policy, confirmation and audit as for a plan. Throws a refusal. */
  permit(addition: Action): Promise<void>;
}

/** What one call would do. Making a plan changes nothing: policy, confirmation and audit come before `run`. */
export interface Plan extends Action {
  /** Throws if `run` could not succeed now, so that nobody is asked in vain. */
  check?(): Promise<unknown>;
  run(): Promise<Result>;
}

export interface Tool<Schema extends z.ZodType = z.ZodType> extends DeclaredEffects {
  name: string;
  group: ToolGroup;
  description: string;
  /** One flat `z.strictObject`. */
  schema: Schema;
  /** How long it may take if the caller gives no `timeout_ms`, where the usual limit is too short. */
  slowMs?: number;
  /** Pause and close wait for no opening, and run even when the audit log cannot be written. */
  urgent?: boolean;
  plan(args: z.output<Schema>, context: ToolContext): Plan | Promise<Plan>;
}

/** Without `leastEffects`, the tool has a use that only reads. */
type Definition<Schema extends z.ZodType> = Omit<Tool<Schema>, "leastEffects"> & Partial<DeclaredEffects>;

export function defineTool<Schema extends z.ZodType>(tool: Definition<Schema>): Tool {
  return { leastEffects: ["read"], ...tool };
}

/** For a tool that acts on the session that its argument `session` names. */
export function defineSessionTool<Schema extends z.ZodType<{ session?: string }>>(
  tool: Omit<Definition<Schema>, "plan"> & {
    plan(session: Session, args: z.output<Schema>, context: ToolContext): SessionPlan | Promise<SessionPlan>;
  },
): Tool {
  const plan = (args: z.output<Schema>, context: ToolContext) => {
    const session = context.sessions.get(args.session);
    const planned = tool.plan(session, args, context);
    const complete = (own: SessionPlan) => sessionPlan(session, context, own);
    return planned instanceof Promise ? planned.then(complete) : complete(planned);
  };
  return defineTool({ ...tool, plan });
}

import { combined, type Effect } from "../debugger/effects.ts";
import { parseAddress } from "../debugger/literals.ts";
import type { Place } from "../debugger/model.ts";
import type { Session } from "../debugger/session.ts";
import { RingsideError } from "../errors.ts";
import type { Job } from "../platform/job.ts";
import type { Result } from "../render/result.ts";
import type { Plan, ToolContext } from "./tool.ts";

/** What an engine's guard may find in an expression. */
export const EXPRESSION_EFFECTS: readonly Effect[] = ["read", "execute", "write", "host"];

export function sessionPlan(
  session: Session,
  { sessions }: ToolContext,
  plan: { effects?: readonly Effect[]; action: string; run(): Promise<Result> },
): Plan {
  const effects = combined(plan.effects ?? []);
  return { effects, session, action: plan.action, run: () => sessions.use(session, plan.run) };
}

export function expressionEffects({ target }: Session, expressions: (string | undefined)[]): Effect[] {
  return expressions.flatMap((expression) => (expression === undefined ? [] : target.expressionEffects(expression)));
}

/** A plain number never reaches the engine's evaluator. */
export function addressEffects(session: Session, address: string | undefined): Effect[] {
  return address === undefined || parseAddress(address) !== undefined ? [] : expressionEffects(session, [address]);
}

export async function resolveAddress(session: Session, address: string, wanted: Partial<Place>, job: Job) {
  session.readable();
  return parseAddress(address) ?? session.need("memory").resolve(address, await session.readingPlace(wanted, job));
}

export function invalid(message: string, next?: string): RingsideError {
  return new RingsideError("INVALID_ARGUMENT", message, { next });
}

/** An argument that would be ignored is a misunderstanding, and is better named than passed over. */
export function refuseUnused<Args extends object>(args: Args, names: (keyof Args & string)[], use: string): void {
  const unused = names.filter((name) => args[name] !== undefined);
  if (unused.length > 0) throw invalid(`${unused.join(", ")} cannot be used with ${use}.`);
}

/** The words that name a frame in a question to a person. */
export function placeText({ thread, frame }: Partial<Place>): string {
  return `${frame === undefined ? "" : ` in frame ${frame}`}${thread === undefined ? "" : ` on thread ${thread}`}`;
}

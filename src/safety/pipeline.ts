import type { Effect } from "../debugger/effects.ts";
import type { Sessions } from "../debugger/sessions.ts";
import { asRingsideError, type ErrorCode, RingsideError } from "../errors.ts";
import type { Format } from "../render/format.ts";
import { Pages } from "../render/pages.ts";
import { Replies } from "../render/reply.ts";
import type { Result } from "../render/result.ts";
import type { Plan, Tool, ToolGroup } from "../tools/tool.ts";
import type { AuditLog, CallRecord } from "./audit.ts";
import { CallJob } from "./call-job.ts";
import type { Caller } from "./caller.ts";
import { confirm } from "./confirm.ts";
import type { Policy } from "./policy.ts";
import { validate } from "./validate.ts";

export interface PipelineParts {
  tools: readonly Tool[];
  groups: readonly ToolGroup[];
  sessions: Sessions;
  policy: Policy;
  audit: AuditLog;
  format: Format;
}

/** A tool that is offered, with the effects that it can have under the policy in force. */
export interface Offer {
  tool: Tool;
  effects: Effect[];
}

/** The way of every call: validate, policy, confirm, audit, run, render, envelope. */
export class Pipeline {
  readonly #parts: PipelineParts;
  readonly #pages = new Pages();
  readonly #replies: Replies;
  #calls = 0;

  constructor(parts: PipelineParts) {
    this.#parts = parts;
    this.#replies = new Replies(parts.format, this.#pages);
  }

  offers(): Offer[] {
    const { tools, groups, policy } = this.#parts;
    const permitted = (effect: Effect) => !policy.forbids(effect);
    return tools
      .filter((tool) => groups.includes(tool.group) && tool.leastEffects.every(permitted))
      .map((tool) => ({ tool, effects: tool.effects.filter(permitted) }));
  }

  /** Takes the name and arguments as they came, so that a malformed call is answered and audited like any other. */
  async call(name: unknown, args: unknown, caller: Caller): Promise<{ text: string; isError: boolean }> {
    const started = performance.now();
    const call = ++this.#calls;
    const record: CallRecord = { call, client: caller.name, tool: name, arguments: args, decision: "invalid" };
    let outcome: "ok" | ErrorCode = "ok";
    try {
      const result = await this.#run(name, args, caller, record);
      record.session ??= result.session;
      return { text: this.#replies.result(result), isError: false };
    } catch (thrown) {
      const error = asRingsideError(thrown);
      outcome = error.code === "INTERNAL" && caller.signal.aborted ? "CANCELLED" : error.code;
      if (error.code === "FORBIDDEN") record.decision = "forbidden";
      return { text: this.#replies.error(error), isError: true };
    } finally {
      this.#parts.audit.ended(record, outcome, performance.now() - started);
    }
  }

  async #run(name: unknown, sent: unknown, caller: Caller, record: CallRecord): Promise<Result> {
    const { sessions, policy, audit } = this.#parts;
    const tool = this.#find(name);
    policy.refuseForbidden(tool.name, tool.leastEffects);
    const args = validate(tool, sent);

    const job = new CallJob(caller, args);
    try {
      const context = { sessions, pages: this.#pages, job, sourceRoots: caller.roots, observing: policy.observing };
      const plan = tool.plan(args, context);
      record.session = plan.session?.id;
      record.effects = plan.effects;
      refuseUndeclared(tool, plan);
      policy.refuseForbidden(tool.name, plan.effects);

      const doubtful = policy.toConfirm(plan.effects, plan.session?.target.info);
      if (doubtful.length > 0) {
        record.decision = "not_confirmed";
        job.progress("Waiting for confirmation");
        await confirm(tool.name, plan, doubtful, caller, policy);
        job.restartClock();
      }
      record.decision = doubtful.length > 0 ? "confirmed_by_client" : "allowed";

      if (plan.effects.some((effect) => effect !== "read")) audit.starting(record, tool.urgent === true);
      if (caller.signal.aborted) throw new RingsideError("CANCELLED", "The call was cancelled before it ran.");
      return await plan.run();
    } finally {
      job.finish();
    }
  }

  #find(name: unknown): Tool {
    const tool = this.#parts.tools.find((candidate) => candidate.name === name);
    if (!tool)
      throw new RingsideError(
        "UNKNOWN_TOOL",
        typeof name === "string" ? `There is no tool named ${name}.` : "The call names no tool.",
      );
    if (!this.#parts.groups.includes(tool.group))
      throw new RingsideError("UNKNOWN_TOOL", `${tool.name} is in the group ${tool.group}, which is switched off.`, {
        next: `Ask the operator to add ${tool.group} to --tools.`,
      });
    return tool;
  }
}

/** Clients were told the declared effects, through the annotations, and may have skipped their own prompt for them. */
function refuseUndeclared(tool: Tool, plan: Plan): void {
  const undeclared = plan.effects.filter((effect) => !tool.effects.includes(effect));
  if (undeclared.length > 0)
    throw new RingsideError("INTERNAL", `${tool.name} planned effects that it does not declare: ${undeclared}.`);
}

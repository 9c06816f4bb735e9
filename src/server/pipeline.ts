import type * as z from "zod";
import { settlesWithin } from "../base/async.ts";
import { asRingsideError, type ErrorCode, RingsideError } from "../base/errors.ts";
import { Logger } from "../base/log.ts";
import { masksAnything, maskText } from "../base/secrets.ts";
import type { Format } from "../render/format.ts";
import { Pages } from "../render/pages.ts";
import { Replies } from "../render/reply.ts";
import type { Result } from "../render/result.ts";
import type { Action, Caller } from "../safety/action.ts";
import type { AuditLog, CallRecord } from "../safety/audit/log.ts";
import { confirm } from "../safety/confirm.ts";
import type { Policy } from "../safety/policy.ts";
import { redactRows } from "../safety/redaction.ts";
import type { Sessions } from "../session/sessions.ts";
import { combined, type Effect, isRead } from "../target/effects.ts";
import type { Tool, ToolContext, ToolGroup } from "../tools/shared/tool.ts";
import { normalise, validate } from "./arguments.ts";
import { CallTrace } from "./call-trace.ts";
import { RunningCall } from "./running-call.ts";

interface PipelineParts {
  tools: readonly Tool[];
  groups: readonly ToolGroup[];
  sessions: Sessions;
  policy: Policy;
  audit: AuditLog;
  format: Format;
  /** Masks what looks like a secret in results too. Registered secrets are masked in any case. */
  redact?: boolean;
  /** Takes a line for each stage of each call. */
  trace?: (line: string) => void;
}

interface Call {
  tool: Tool;
  caller: Caller;
  record: CallRecord;
  running: RunningCall;
  trace: CallTrace;
}

const log = new Logger("call");
/** Other errors are the caller's to correct, or were logged where they began. */
const LOG_LEVELS_BY_CODE: Partial<Record<ErrorCode, "error" | "warn">> = {
  INTERNAL: "error",
  ENGINE_FAILED: "warn",
  TIMEOUT: "warn",
};

const NOT_AUDITED = "The audit log cannot be written, and this call's result is not in it. Tell the operator.";

/** A tool that is offered, with the effects that it can have under the policy in force. */
export interface Offer {
  tool: Tool;
  effects: Effect[];
}

/** The way of every call: normalise, validate, policy, confirm, audit, run, render, envelope. */
export class Pipeline {
  readonly #pages = new Pages();
  readonly #replies: Replies;

  constructor(private readonly parts: PipelineParts) {
    const reach = parts.redact ? "likely" : "known";
    this.#replies = new Replies(parts.format, this.#pages, {
      line: (text) => maskText(text, reach),
      rows: (rows) => (masksAnything(reach) ? redactRows(rows, reach) : rows),
    });
  }

  /** Fills the engines' names into a tool's description. */
  withEngineNames(text: string): string {
    return this.parts.sessions.options.engines.withNames(text);
  }

  offers(): Offer[] {
    const { tools, groups, policy } = this.parts;
    const permitted = (effect: Effect) => !policy.forbids(effect);
    return tools
      .filter((tool) => groups.includes(tool.group) && policy.mildestUse(tool).every(permitted))
      .map((tool) => ({ tool, effects: tool.effects.filter(permitted) }));
  }

  /** Takes the name and arguments as they came, so that a malformed call is answered and audited like any other. */
  async call(name: unknown, sent: unknown, caller: Caller): Promise<{ text: string; isError: boolean }> {
    const started = performance.now();
    const tool = this.parts.tools.find((candidate) => candidate.name === name);
    const args = tool ? normalise(tool.schema, sent) : sent;
    const { audit, trace: write } = this.parts;
    const id = audit.nextCall();
    const record: CallRecord = { ...id, client: caller.name, tool: name, arguments: args, decision: "invalid" };
    const trace = new CallTrace(write, `${id.run}-${id.call}`, name, args);
    let outcome: "ok" | ErrorCode = "ok";
    let render: (notes: string[]) => string;
    let text: string;
    try {
      trace.enter("validate");
      const result = await this.#run(this.#offered(name, tool), args, this.#guarded(caller), record, trace);
      record.session ??= result.session;
      trace.enter("render");
      render = (notes) => this.#replies.result(result, notes);
      text = render([]);
    } catch (thrown) {
      const error = asRingsideError(thrown);
      outcome = error.code === "INTERNAL" && caller.signal.aborted ? "CANCELLED" : error.code;
      log.write(LOG_LEVELS_BY_CODE[outcome] ?? "debug", `${name} failed`, thrown);
      if (error.code === "FORBIDDEN") record.decision = "forbidden";
      render = (notes) => this.#replies.error(error, notes);
      text = render([]);
    }
    trace.enter("audit", "of the result");
    if (!audit.ended(record, outcome, performance.now() - started, text)) text = render([NOT_AUDITED]);
    trace.end(`${outcome}, ${Buffer.byteLength(text)} bytes`);
    return { text, isError: outcome !== "ok" };
  }

  /** Progress and questions leave the server beside the replies, and need the same care. */
  #guarded(caller: Caller): Caller {
    const { progress } = caller;
    return {
      ...caller,
      progress: progress && ((message) => progress(this.#replies.line(message))),
      // The person must see the exact action, so nothing is masked on a guess.
      ask: (question) => caller.ask(maskText(question, "known")),
    };
  }

  async #run(tool: Tool, sent: unknown, caller: Caller, record: CallRecord, trace: CallTrace): Promise<Result> {
    const { policy } = this.parts;
    policy.refuseForbidden(tool.name, policy.mildestUse(tool));
    const args = validate(tool, sent) as { session?: string; timeout_ms?: number };
    const running = new RunningCall(caller, args.timeout_ms, tool.slowMs, trace);
    return running.answer(this.#planAndRun(args, { tool, caller, record, running, trace }));
  }

  async #planAndRun(args: { session?: string }, call: Call): Promise<Result> {
    const { sessions, policy } = this.parts;
    const { tool, caller, record, running, trace } = call;
    const context: ToolContext = {
      sessions,
      pages: this.#pages,
      call: running,
      sourceRoots: caller.roots,
      observing: policy.observing,
      treats(effects, session) {
        if (session?.refuses(effects) || effects.some((effect) => policy.forbids(effect))) return "refuses";
        if (policy.toConfirm(effects, session?.target.info).length === 0) return "runs";
        return caller.canAsk ? "asks" : "refuses";
      },
      permit: (addition) => this.#permitAddition(addition, call),
    };
    trace.enter("plan");
    // What a target can do, and what an expression means in it, is known only once it is open.
    const { shape } = tool.schema as z.ZodObject;
    const opening = !tool.urgent && "session" in shape && "timeout_ms" in shape && sessions.find(args.session)?.opening;
    if (opening) await settlesWithin(running, opening);
    const planned = tool.plan(args, context);
    // A plan that is ready runs without yielding, so calls that were sent together keep their order.
    const plan = planned instanceof Promise ? await planned : planned;
    record.session = plan.session?.id;
    record.effects = plan.effects;
    const doubtful = this.#applyPolicy(plan, call);
    if (doubtful.length > 0) {
      await plan.check?.();
      record.decision = "not_confirmed";
      await this.#confirm(plan, doubtful, call);
    }
    record.decision = doubtful.length > 0 ? "confirmed_by_client" : "allowed";
    this.#begin(plan, call);
    return plan.run();
  }

  async #permitAddition(addition: Action, call: Call): Promise<void> {
    const { record } = call;
    try {
      const doubtful = this.#applyPolicy(addition, call);
      if (doubtful.length > 0) {
        await this.#confirm(addition, doubtful, call);
        record.decision = "confirmed_by_client";
      }
    } catch (error) {
      record.refused = combined([...(record.refused ?? []), ...addition.effects]);
      throw error;
    }
    record.effects = combined([...(record.effects ?? []), ...addition.effects]);
    this.#begin(addition, call);
  }

  /** Throws for what is forbidden, and returns what a person must confirm. */
  #applyPolicy(action: Action, { tool, trace }: Call): Effect[] {
    const { policy } = this.parts;
    trace.enter("policy", action.effects.join(","));
    refuseUndeclared(tool, action);
    policy.refuseForbidden(tool.name, action.effects, action.causes);
    for (const { effects, instead } of action.causes ?? [])
      if (!tool.urgent) action.session?.checkEffects(effects, instead);
    return policy.toConfirm(action.effects, action.session?.target.info);
  }

  async #confirm(action: Action, doubtful: Effect[], { tool, caller, running, trace }: Call): Promise<void> {
    trace.enter("confirm", doubtful.join(","));
    await running.whileAsking(() => confirm(tool.name, action, doubtful, caller, this.parts.policy));
  }

  #begin(action: Action, { tool, running, record, trace }: Call): void {
    if (!isRead(action.effects)) {
      trace.enter("audit", "of the action");
      this.parts.audit.starting(record, tool.urgent === true);
    }
    if (running.signal.aborted) throw new RingsideError("CANCELLED", "The call was cancelled before it ran.");
    trace.enter("run", action.session?.id);
  }

  #offered(name: unknown, tool: Tool | undefined): Tool {
    if (!tool)
      throw new RingsideError(
        "UNKNOWN_TOOL",
        typeof name === "string" ? `There is no tool named ${name}.` : "The call names no tool.",
      );
    if (!this.parts.groups.includes(tool.group))
      throw new RingsideError("UNKNOWN_TOOL", `${tool.name} is in the group ${tool.group}, which is switched off.`, {
        next: `Ask the operator to add ${tool.group} to --tools.`,
      });
    return tool;
  }
}

/** Clients were told the declared effects, through the annotations, and may have skipped their own prompt for them. */
function refuseUndeclared(tool: Tool, plan: Action): void {
  const undeclared = plan.effects.filter((effect) => !tool.effects.includes(effect));
  if (undeclared.length > 0)
    throw new RingsideError("INTERNAL", `${tool.name} planned effects that it does not declare: ${undeclared}.`);
}

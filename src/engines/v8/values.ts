import { EngineRefusal, RingsideError } from "../../base/errors.ts";
import type { Variable, VariablePage } from "../../target/model.ts";
import { Handles } from "../common/handles.ts";
import type { Channel } from "./channel.ts";
import { REFUSED } from "./guard/checks.ts";
import { importedNames } from "./imports.ts";
import { previewOf } from "./preview.ts";
import type { P } from "./protocol.ts";
import { asOwn, type Scripts } from "./scripts.ts";

export const GROUP = "ringside";
const RETURNING = "(returning)";
const REREAD_MS = 1000;
const COMMON_JS = ["exports", "require", "module", "__filename", "__dirname"];
const INNER_SCOPES = ["block", "local", "catch", "with", "eval"];
const COLLECTIONS = ["array", "typedarray", "map", "set"];
const SHOWN_INTERNALS = ["[[PromiseState]]", "[[PromiseResult]]", "[[Target]]", "[[PrimitiveValue]]"];
/** Copies one page, inside the program. */
const PAGE = `function (from, count, indexed) {
  const page = [];
  if (indexed) for (let at = from; at < from + count; at++) page[page.length] = this[at];
  else { let at = 0; for (const item of this) { if (at >= from + count) break; if (at++ >= from) page[page.length] = item; } }
  return page;
}`;

export interface Evaluation {
  expression: string;
  /** Without one, the global scope. */
  callFrame: P.Debugger.CallFrame | undefined;
  pure: boolean;
  timeoutMs: number;
}

/** Locals, expressions and their children. */
export class Values {
  readonly #parents = new Handles<P.Runtime.RemoteObject>();
  #holdsObjects = false;
  /** An evaluation may have changed variables, of which V8's scope objects are only copies. */
  #written = false;

  constructor(
    private readonly channel: Channel,
    private readonly scripts: Scripts,
  ) {}

  /** The function's own scopes, and of the outer ones what its text names. */
  async locals(callFrame: P.Debugger.CallFrame): Promise<Variable[]> {
    const scopes = callFrame.scopeChain.filter(({ type }) => type !== "global");
    const own = scopes.findIndex(({ type }) => type === "local");
    const [lists, text] = await Promise.all([
      Promise.all(scopes.map(({ object }) => this.#properties(object))),
      this.#textOf(scopes[own]),
    ]);
    const named = text === undefined ? undefined : new Set(text.match(/[\p{ID_Continue}$]+/gu));
    const merged = new Map<string, P.Runtime.RemoteObject>();
    if (callFrame.returnValue) merged.set(RETURNING, callFrame.returnValue);
    for (const [index, { result }] of lists.entries()) {
      const isOuter = own >= 0 ? index > own : !INNER_SCOPES.includes(scopes[index]?.type ?? "");
      const isWrapper = COMMON_JS.every((name) => result.some((property) => property.name === name));
      for (const { name, value } of result) {
        const isNoise =
          (isWrapper && COMMON_JS.includes(name)) ||
          name.startsWith("__") ||
          ((isOuter || isWrapper) && value?.type === "function");
        if (value && !isNoise && !merged.has(name) && (!isOuter || (named?.has(name) ?? true))) merged.set(name, value);
      }
    }
    if (
      named?.has("this") &&
      callFrame.this.objectId &&
      callFrame.functionName &&
      !/^(?:global|Window)$/.test(callFrame.this.className ?? "")
    )
      merged.set("this", callFrame.this);
    const current = async (expression: string, copy: P.Runtime.RemoteObject) =>
      this.#written
        ? this.evaluate({ expression, callFrame, pure: true, timeoutMs: REREAD_MS }).catch(() => copy)
        : copy;
    return Promise.all(
      [...merged].map(async ([name, copy]) =>
        this.describe(name, name === RETURNING ? copy : await current(name, copy)),
      ),
    );
  }

  /** The imported names of an expression, as the frame's script has them, unless a variable hides one. */
  async importsIn(expression: string, callFrame: P.Debugger.CallFrame | undefined): Promise<Map<string, string>> {
    const script = callFrame && this.scripts.get(callFrame.location.scriptId);
    const names = script ? await importedNames(expression, script, callFrame.location) : new Map<string, string>();
    for (const { type, object } of (names.size > 0 && callFrame?.scopeChain) || [])
      if (type !== "global") for (const { name } of (await this.#properties(object)).result) names.delete(name);
    return names;
  }

  async children(handle: number, offset: number, count: number): Promise<VariablePage> {
    const parent = this.#parents.get(handle);
    const size = COLLECTIONS.includes(parent.subtype ?? "")
      ? /\((\d+)\)$/.exec(parent.description ?? "")?.[1]
      : undefined;
    if (size !== undefined)
      return {
        variables: await this.#items(parent, offset, Math.min(count, Number(size) - offset)),
        total: Number(size),
      };
    const { result, privateProperties = [], internalProperties = [] } = await this.#properties(parent);
    const all = [
      ...result,
      ...privateProperties,
      ...internalProperties.filter(({ name }) => SHOWN_INTERNALS.includes(name)),
    ];
    const page = all.slice(offset, offset + count);
    return {
      variables: page.map(({ name, value }) => (value ? this.describe(name, value) : { name, value: "(getter)" })),
      total: all.length,
    };
  }

  async evaluate({ expression, callFrame, pure, timeoutMs }: Evaluation): Promise<P.Runtime.RemoteObject> {
    const common = {
      expression: pure ? asOwn(expression) : expression,
      objectGroup: GROUP,
      generatePreview: true,
      silent: true,
      throwOnSideEffect: pure,
      timeout: timeoutMs,
    };
    this.#holdsObjects = true;
    this.#written ||= !pure;
    const { result, exceptionDetails } = await (callFrame
      ? this.channel.send("Debugger.evaluateOnCallFrame", { ...common, callFrameId: callFrame.callFrameId })
      : this.channel.send("Runtime.evaluate", { ...common, disableBreaks: true, includeCommandLineAPI: !pure })
    ).catch((error: unknown) => {
      if (!(error instanceof EngineRefusal)) throw error;
      const late = /terminated|Internal error/i.test(error.detail ?? "");
      throw new RingsideError(
        "EVALUATION_FAILED",
        late ? "The expression ran out of time and was stopped." : "The expression could not be evaluated.",
        { detail: error.detail },
      );
    });
    if (!exceptionDetails) return result;
    const thrown = exceptionDetails.exception ?? result;
    const detail = previewOf(thrown);
    if (pure && typeof thrown.value === "string" && thrown.value.startsWith(REFUSED))
      throw notARead("The expression is more than a read:", `${thrown.value.slice(REFUSED.length)}.`);
    if (pure && detail.includes("Possible side-effect"))
      throw notARead("The expression could have a side effect, so V8 stopped it.");
    throw new RingsideError("EVALUATION_FAILED", "The expression threw.", { detail });
  }

  describe(name: string, object: P.Runtime.RemoteObject): Variable {
    const opens = object.type === "object" && object.objectId !== undefined;
    return {
      name,
      value: previewOf(object),
      type: object.className ?? object.type,
      handle: opens ? this.#parents.add(object) : undefined,
    };
  }

  forget(): void {
    this.#parents.clear();
    this.#written = false;
    if (this.#holdsObjects) this.channel.post("Runtime.releaseObjectGroup", { objectGroup: GROUP });
    this.#holdsObjects = false;
  }

  async #items({ objectId, subtype }: P.Runtime.RemoteObject, from: number, count: number): Promise<Variable[]> {
    if (count <= 0) return [];
    const indexed = subtype === "array" || subtype === "typedarray";
    const args = [from, count, indexed].map((value) => ({ value }));
    const request = { objectId, functionDeclaration: PAGE, arguments: args, throwOnSideEffect: true, silent: true };
    const { result: page, exceptionDetails } = await this.channel.send("Runtime.callFunctionOn", request);
    if (exceptionDetails)
      throw new RingsideError("EVALUATION_FAILED", "Reading its items would run the program's own code.");
    const items = (await this.#properties(page)).result.filter(({ name }) => /^\d+$/.test(name));
    return items.map(({ name, value = { type: "undefined" } }) => this.describe(`[${from + Number(name)}]`, value));
  }

  #properties({ objectId = "" }: P.Runtime.RemoteObject) {
    return this.channel.send("Runtime.getProperties", { objectId, ownProperties: true, generatePreview: true });
  }

  async #textOf(scope: P.Debugger.Scope | undefined): Promise<string | undefined> {
    const { startLocation: start, endLocation: end } = scope ?? {};
    const script = start && this.scripts.get(start.scriptId);
    return start && end && script?.textBetween(start, end);
  }
}

function notARead(message: string, detail?: string): RingsideError {
  return new RingsideError("NOT_A_READ", message, {
    detail,
    next: "Written as (() => EXPRESSION)(), it has the effect execute and runs unchecked.",
  });
}

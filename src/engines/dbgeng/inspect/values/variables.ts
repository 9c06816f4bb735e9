import { EngineRefusal, evaluationFailed, hasCode, orElse, RingsideError } from "../../../../base/errors.ts";
import { isRead } from "../../../../target/effects.ts";
import type { FrameRef, Variable, VariablePage } from "../../../../target/model.ts";
import { Handles } from "../../../common/handles.ts";
import { expressionEffects, hasStandIn, rebuildExpression, STAND_IN } from "../../guard/expression.ts";
import type { EngineLocal, Evaluation } from "../../protocol/addon.ts";
import type { Debuggee } from "../debuggee.ts";
import { isLost, refuseLostRegisters } from "../registers.ts";
import type { FrameScope, Stacks } from "../stack/stacks.ts";
import { threadBlockOf } from "../thread-block.ts";
import { childrenOf } from "./children.ts";
import { Access } from "./expressions/access.ts";
import { Evaluator } from "./expressions/evaluator.ts";
import { reshape, splitSpecifier } from "./expressions/specifiers.ts";
import { parseExpression } from "./expressions/syntax.ts";
import { EVALUATED, LISTED, preview, type Room } from "./preview.ts";
import { ValueReader } from "./reader.ts";
import { RustFrames } from "./rust-frames.ts";
import { basicType } from "./types.ts";
import type { Child, OpenChildren, Value } from "./value.ts";
import { viewOf } from "./views/index.ts";

const UNQUALIFIED_NAME = /(?<![\w@$'!]|::|(?:\.|->)\s*)[A-Za-z_]\w*|(?<=(?:^|\W)!)[A-Za-z_]\w*/g;

const DWORD = basicType("unsigned long", 4);
const MAX_REMEMBERED = 1000;

/** What the guard could not prove goes to the engine as it was written, and only once. */
const isProven = (text: string) => !expressionEffects(text).includes("host");

const STALE = " (may be stale: optimised code)";

/** A call does not preserve these, whatever the symbols say of a caller's variables. */
const VOLATILE = /^(?:[re]?[acd]x|[acd][lh]|r(?:8|9|10|11)[dwb]?|xmm[0-5](?:\D.*)?)$/;
const isOverwritten = ({ register = "" }: EngineLocal, { known }: FrameScope) => !!known && VOLATILE.test(register);

/** An expression in the engine's own C++. */
export interface ScalarForm {
  expression: string;
  size: number;
  /** It is true unless its bytes are zero. */
  isTest: boolean;
  show: ((bytes: Uint8Array) => Promise<string>) | undefined;
}

/** Locals, expressions and their children. */
export class Variables {
  readonly #reader: ValueReader;
  readonly #rust: RustFrames;
  readonly #parents = new Handles<{ open: OpenChildren; room: Room }>();
  /** Those that the engine failed on, and that lead through a view. A condition is evaluated again and again. */
  readonly #throughViews = new Set<string>();

  constructor(
    protected readonly debuggee: Debuggee,
    protected readonly stacks: Stacks,
  ) {
    this.#reader = new ValueReader(debuggee);
    this.#rust = new RustFrames(this.#reader, stacks, {
      valueOf: (name, place) => this.valueOf(name, place),
      describe: (value) => this.describe("", value, EVALUATED),
    });
  }

  get types() {
    return this.#reader.types;
  }

  async locals(place: FrameRef): Promise<Variable[]> {
    const scope = await this.stacks.scopeOf(place);
    const all = await this.#rust.locals(place, scope);
    // The engine adds the members of `this`, static ones too.
    const isMethod = all.some(({ name }) => name === "this");
    const locals = all.filter(({ isArgument, isLocal }) => isArgument || isLocal || !isMethod);
    locals.sort((a, b) => Number(b.isArgument) - Number(a.isArgument));
    const isUntracked = locals.length > 0 && (await this.stacks.isUntracked(place));
    const described = await Promise.all(locals.map((local) => this.#describeLocal(local, scope)));
    return isUntracked ? described.map((variable) => ({ ...variable, value: variable.value + STALE })) : described;
  }

  async children(handle: number, offset: number, count: number): Promise<VariablePage> {
    const { open, room } = this.#parents.get(handle);
    const children = await open();
    const length = Math.max(0, Math.min(count, children.total - offset));
    const page = await Promise.all(Array.from({ length }, (_, index) => children.at(offset + index)));
    const end = page.findIndex((child) => "isLast" in child) + 1;
    const variables = await Promise.all(page.slice(0, end || length).map((child) => this.#describeChild(child, room)));
    return { variables, total: end ? offset + end : children.total };
  }

  evaluate(expression: string, place: FrameRef): Promise<Variable> {
    const asCpp = () => this.#evaluateCpp(expression, place);
    return this.#rust.evaluate(expression, place, asCpp, (variable) => ({ ...variable, name: expression }));
  }

  async #evaluateCpp(expression: string, place: FrameRef): Promise<Variable> {
    const [text, { count, name, format }] = splitSpecifier(rebuildExpression(expression));
    const items = count === undefined ? undefined : Number(await this.numberOf(count, place));
    const value = await reshape(this.#reader, await this.valueOf(text, place), name, items);
    const isError = text.trim() === STAND_IN.lastError && (format ?? "result") === "result";
    const variable = await this.describe(expression, value, { ...EVALUATED, format: isError ? "error" : format });
    return (await this.#mayBeStale(text, place)) ? { ...variable, value: variable.value + STALE } : variable;
  }

  /** Undefined unless the engine evaluates it alone, to a number or a pointer. */
  async scalarForm(written: string, place: FrameRef): Promise<ScalarForm | undefined> {
    const [text, { count, name, format }] = splitSpecifier(rebuildExpression(written));
    if (hasStandIn(text) || count !== undefined || (name && !format) || this.#throughViews.has(text)) return undefined;
    const scope = await this.stacks.scopeOf(place);
    const plain = await this.#followReferences(text, scope).catch(orElse(undefined));
    if (!plain) return undefined;
    const attempt = (expression: string) =>
      this.debuggee.client.call("evaluate", { scope, expression, repeatable: false }).catch(orElse(undefined));
    const qualified = await this.#throughThis(plain, scope);
    const viaThis = qualified === plain ? undefined : await attempt(qualified);
    const [expression, result] = viaThis ? [qualified, viaThis] : [plain, await attempt(plain)];
    const type = result && (await this.#reader.types.ofResult(result));
    if (!type || !["integer", "bool", "enum", "float", "pointer"].includes(type.kind)) return undefined;
    const mark = (await this.#mayBeStale(text, place)) ? STALE : "";
    const show = async (at: Uint8Array) => (await preview(this.#reader, { type, at }, { ...EVALUATED, format })) + mark;
    // A pointer is shown with what it points to.
    return {
      expression,
      size: type.size,
      isTest: type.kind !== "float",
      show: type.kind === "pointer" ? undefined : show,
    };
  }

  /** The engine finds a member's bare name only after a search that takes a hundred times as long. */
  async #throughThis(expression: string, scope: FrameScope): Promise<string> {
    const all = await this.debuggee.client.call("locals", { scope });
    const isMember = (name: string) => {
      const named = all.filter((one) => one.name === name);
      return named.length > 0 && named.every(({ isLocal, isArgument }) => !isLocal && !isArgument);
    };
    if (!all.some(({ name }) => name === "this")) return expression;
    return expression.replace(UNQUALIFIED_NAME, (name) => (name !== "this" && isMember(name) ? `this->${name}` : name));
  }

  async #mayBeStale(expression: string, place: FrameRef): Promise<boolean> {
    const names = new Set(expression.match(UNQUALIFIED_NAME));
    if (names.size === 0 || !(await this.stacks.isUntracked(place))) return false;
    const locals = await this.debuggee.client.call("locals", { scope: await this.stacks.scopeOf(place) });
    return locals.some(({ name = "" }) => names.has(name));
  }

  async valueOf(expression: string, place: FrameRef): Promise<Value> {
    const [scope, text] = [await this.stacks.scopeOf(place), rebuildExpression(expression)];
    const engine = {
      evaluate: (part: string) => this.#byEngine(part, scope),
      lastError: async () => ({ type: DWORD, at: (await threadBlockOf(this.debuggee, scope)).lastError }),
    };
    const parsed = isProven(text) ? parseExpression(text) : undefined;
    if (!parsed || (parsed.kind === "leaf" && !hasStandIn(text))) return engine.evaluate(text);
    if (!hasStandIn(text) && !this.#throughViews.has(text))
      try {
        return await engine.evaluate(text);
      } catch (error) {
        if (!hasCode(error, "EVALUATION_FAILED")) throw error;
      }
    this.#throughViews.delete(text);
    const value = await new Evaluator(this.#reader, engine).evaluate(parsed);
    if (this.#throughViews.size < MAX_REMEMBERED) this.#throughViews.add(text);
    return value;
  }

  async #byEngine(text: string, scope: FrameScope): Promise<Value> {
    const result = await evaluateExpression(this.debuggee, await this.#followReferences(text, scope), scope);
    const type = await this.#reader.types.ofResult(result);
    const { address } = result;
    const inMemory = address !== undefined && ["array", "struct", "function"].includes(type.kind);
    return { type, at: inMemory ? this.debuggee.space.fromEngine(address) : result.bytes };
  }

  /** As a condition. */
  isTrue(expression: string, place: FrameRef): Promise<boolean> {
    const truth = ({ value }: Variable) => (/^(?:true|false)$/.test(value) ? value === "true" : undefined);
    return this.#rust.evaluate(expression, place, () => this.#isTrueInCpp(expression, place), truth);
  }

  async #isTrueInCpp(expression: string, place: FrameRef): Promise<boolean> {
    const value = await this.valueOf(expression, place);
    const isPlain = value.type.kind !== "struct" || (await viewOf(this.#reader, value));
    return isPlain ? new Access(this.#reader).isTrue(value) : true;
  }

  /** The number that an expression stands for: an array, struct or function stands for its address. */
  async numberOf(expression: string, place: FrameRef): Promise<bigint> {
    const value = await this.valueOf(expression, place);
    const view = await viewOf(this.#reader, value);
    if (view?.kind === "pointer") return new Access(this.#reader).number(value);
    const standsForAddress = ["array", "struct", "function", "opaque"].includes(value.type.kind);
    const number = standsForAddress ? value.at : await this.#reader.integer(value);
    if (typeof number === "bigint") return number;
    throw new RingsideError("EVALUATION_FAILED", "The expression has no value that can be read.");
  }

  async assign(name: string, value: string, place: FrameRef): Promise<void> {
    await this.valueOf(`${name} = (${value})`, place);
  }

  forget(): void {
    this.#parents.clear();
  }

  /** The engine's evaluator takes a reference for a pointer, so that `count + 1` would be an address. */
  async #followReferences(expression: string, scope: FrameScope): Promise<string> {
    const names = new Set(expression.match(UNQUALIFIED_NAME));
    if (names.size === 0) return expression;
    const references = new Set<string | undefined>();
    for (const local of await this.debuggee.client.call("locals", { scope })) {
      if (names.has(local.name ?? "") && isLost(local, scope))
        throw new RingsideError(
          "EVALUATION_FAILED",
          "The expression uses a local that needs a register that was not recovered.",
          { next: "Put the images of the modules on the stack beside the dump, and open it again." },
        );
      if (names.has(local.name ?? "") && isOverwritten(local, scope))
        throw new RingsideError("EVALUATION_FAILED", "The expression uses a local that is optimised away here.");
      const type = names.has(local.name ?? "") ? await this.#reader.types.get(local) : undefined;
      if (type?.kind === "pointer" && type.reference) references.add(local.name);
    }
    return expression.replace(UNQUALIFIED_NAME, (name) => (references.has(name) ? `(*${name})` : name));
  }

  async #describeLocal(local: EngineLocal, scope: FrameScope): Promise<Variable> {
    const { name = "", address, bytes, text } = local;
    const type = await this.#reader.types.get(local);
    const where = bytes ? "in a register" : "found by a frame pointer";
    if (isLost(local, scope)) return { name, type: type.name, value: `<${where} that was not recovered>` };
    if (isOverwritten(local, scope)) return { name, type: type.name, value: "<optimised away>" };
    const at = address === undefined ? bytes : this.debuggee.space.fromEngine(address);
    if (at !== undefined) return this.describe(name, { type, at });
    const isKnown = text && !text.startsWith("<");
    return { name, type: type.name, value: isKnown ? text.replace(/^0n/, "") : "<optimised away>" };
  }

  async #describeChild(child: Child, room: Room): Promise<Variable> {
    if ("value" in child) return this.describe(child.name, child.value, room);
    const { name, type, text, open } = child;
    return { name, type, value: text, handle: open && this.#parents.add({ open, room }) };
  }

  async describe(name: string, value: Value, room = LISTED): Promise<Variable> {
    const [text, open] = await Promise.all([preview(this.#reader, value, room), childrenOf(this.#reader, value)]);
    const handle = open && this.#parents.add({ open, room: { ...LISTED, format: room.format } });
    return { name, type: value.type.name, value: text, handle };
  }
}

/** Evaluates C++. A register needs no `@` unless a variable has its name. */
export async function evaluateExpression(debuggee: Debuggee, written: string, scope: FrameScope): Promise<Evaluation> {
  const { client, machine, modules } = debuggee;
  // The engine knows this type only by a name of its own.
  const expression = written.replace(/\b(?:long\s+long|__int64)\b/g, "int64");
  const registers = new RegExp(String.raw`(?<![\w@$.!:]|->)(?:${machine.generalRegisters.join("|")})\b`, "g");
  const repeatable = isRead(expressionEffects(expression));
  const attempt = (text: string) => {
    refuseLostRegisters(machine, scope, text);
    return client.call("evaluate", { scope, expression: text, repeatable }).catch((error: unknown) => {
      if (error instanceof EngineRefusal) return error;
      throw error;
    });
  };

  const readSymbols = () => modules.readSymbolsWith([...new Set(expression.match(/\b[A-Za-z_]\w*/g))]);
  if (!repeatable) await readSymbols();
  let result = await attempt(expression);
  if (result instanceof EngineRefusal && repeatable) {
    await readSymbols();
    result = await attempt(expression);
    const marked = expression.replace(registers, "@$&");
    if (result instanceof EngineRefusal && marked !== expression) result = await attempt(marked);
  }
  if (!(result instanceof EngineRefusal)) return result;
  const detail = unknownNameIn(result.output) ?? (result.output.trim() || "The engine gave no reason");
  throw evaluationFailed(detail);
}

/** One line in place of the 25 that the engine prints for a name that it lacks. */
export function unknownNameIn(output: string): string | undefined {
  const name = /Type referenced: (\S+)/.exec(output)?.[1];
  return name && `${name} is not a name in this frame or in the loaded symbols`;
}

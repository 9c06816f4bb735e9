import { type CallContext, Mutex } from "../../../base/async.ts";
import { EngineRefusal, RingsideError, refusedAs } from "../../../base/errors.ts";
import { clipped } from "../../../base/strings.ts";
import { type Effect, isRead, UNPROVEN_EXPRESSION } from "../../../target/effects.ts";
import type { FrameRef, Variable, VariablePage } from "../../../target/model.ts";
import { Handles } from "../../common/handles.ts";
import type { P } from "../protocol/messages.ts";
import type { Connection } from "./connection.ts";
import type { Frames } from "./frames.ts";

export const MAX_VALUE_LENGTH = 100_000;
const NOT_LOCAL = /global|static|register|builtin|module|package/i;

/** A value whose children can be asked for. */
export interface Parent {
  reference: number;
  indexed: number | undefined;
  /** An expression for it, and the frame in which that holds. */
  path: string | undefined;
  place: FrameRef;
}

export interface ValueHooks {
  /** Without it, no expression is proven harmless. */
  expressionEffects?(expression: string): Effect[];
  /** As for a target. */
  mayProveToExecute?(expression: string): boolean;
  /** For text that the adapter would get wrong in this frame. Undefined leaves it to the adapter. */
  evaluateItself?(expression: string, place: FrameRef, mayExecute: boolean): Promise<Variable | undefined>;
  evaluatesItself?(expression: string, place: FrameRef): Promise<boolean>;
  /** Makes a read into text that checks itself as it runs. */
  checkedRead?(expression: string): string;
  /** The error for a read that the adapter, or that check, stopped with this complaint. */
  notARead?(complaint: string): RingsideError | undefined;
  /** Makes text fit to send, where the adapter would take some expressions for commands or read numbers otherwise. */
  expression?(written: string): string;
  /** The `context` in which to evaluate this text, if not `watch`. */
  context?(expression: string, mayExecute: boolean): string;
  /** Another spelling of an expression that the adapter refused with this complaint. */
  retryExpression?(expression: string, complaint: string): string | undefined;
  /** Makes a condition an expression whose value is plainly true or false. */
  condition?(written: string): string;
  /** Whether a value, as the adapter shows it, makes a condition true. */
  isTrue?(value: string): boolean;
  /** Shown after a frame's locals. */
  outerValues?(place: FrameRef): Promise<Variable[]>;
  /** Tidies a variable; undefined hides it. */
  variable?(variable: Variable): Variable | undefined;
  /** For an adapter that does not page as the protocol says. Undefined leaves this value to the protocol. */
  children?(parent: Parent, offset: number, count: number): Promise<VariablePage | undefined>;
  /** It may stop counting a value's children at this many. */
  countsChildrenTo?: number;
}

interface Evaluating {
  mayExecute?: boolean;
  isCondition?: boolean;
}

/** Locals, expressions and their children. */
export class Values {
  /** For `retryExpression`, whose call into the target must meet no breakpoint. */
  withBreakpointsDisabled = <T>(work: () => Promise<T>): Promise<T> => work();
  readonly #parents = new Handles<Parent>();
  readonly #scopes = new Mutex();

  constructor(
    private readonly connection: Connection,
    private readonly frames: Frames,
    private readonly hooks: ValueHooks,
  ) {}

  /** A scope's reference may mean whichever frame was last asked about, so only one frame is in use at a time. */
  withScopes<T>(frame: FrameRef | number, work: (scopes: P.Scope[]) => Promise<T>): Promise<T> {
    return this.#scopes.run(async () => {
      const frameId = typeof frame === "number" ? frame : await this.frames.idOf(frame);
      return work((await this.connection.request("scopes", { frameId })).scopes);
    });
  }

  locals(place: FrameRef): Promise<Variable[]> {
    return this.withScopes(place, async (scopes) => {
      const own = scopes.filter(({ name, expensive }) => !expensive && !NOT_LOCAL.test(name));
      const lists = await Promise.all(own.map(({ variablesReference }) => this.list({ variablesReference })));
      return [...this.describeAll(lists.flat(), place), ...((await this.hooks.outerValues?.(place)) ?? [])];
    });
  }

  async children(handle: number, offset: number, count: number): Promise<VariablePage> {
    const parent = this.#parents.get(handle);
    const own = await this.hooks.children?.(parent, offset, count);
    if (own) return own;
    const { reference: variablesReference, indexed, place } = parent;
    if (!indexed) {
      const all = this.describeAll(await this.list({ variablesReference }), place);
      return {
        variables: all.slice(offset, offset + count),
        total: all.length,
        mayHaveMore: all.length === this.hooks.countsChildrenTo,
      };
    }
    const wanted = Math.min(count, indexed - offset);
    const page =
      wanted > 0 ? await this.list({ variablesReference, filter: "indexed", start: offset, count: wanted }) : [];
    return {
      variables: this.describeAll(page.slice(0, wanted), place),
      total: indexed,
      mayHaveMore: indexed === this.hooks.countsChildrenTo,
    };
  }

  async evaluate(written: string, place: FrameRef, call?: CallContext, how: Evaluating = {}): Promise<Variable> {
    const { mayExecute = false, isCondition } = how;
    const hooks = this.hooks;
    const own = await hooks.evaluateItself?.(written, place, mayExecute);
    if (own) return { ...own, name: written };
    const unchecked = mayExecute && hooks.mayProveToExecute?.(written) === true;
    const reads = !unchecked && isRead(hooks.expressionEffects?.(written) ?? UNPROVEN_EXPRESSION);
    const checked = (reads && hooks.checkedRead?.(written)) || written;
    const whole = (isCondition && hooks.condition?.(checked)) || checked;
    const text = hooks.expression?.(whole) ?? whole;
    const context = hooks.context?.(text, unchecked);
    const { result: value, ...rest } = await this.raw(text, place, call, context).catch((error: unknown) => {
      const again = error instanceof RingsideError && hooks.retryExpression?.(text, error.detail ?? "");
      return again ? this.withBreakpointsDisabled(() => this.raw(again, place, call)) : Promise.reject(error);
    });
    const described = this.#describe({ ...rest, name: written, value, evaluateName: written }, place);
    return { ...(this.hooks.variable?.(described) ?? described), name: written };
  }

  /** Sends the text as it is. */
  async raw(
    expression: string,
    place: FrameRef,
    call?: CallContext,
    context = this.hooks.context?.(expression, false),
  ) {
    const frameId = await this.frames.idOf(place);
    return this.connection
      .request("evaluate", { expression, frameId, context: context ?? "watch" }, call)
      .catch((error: unknown) => {
        const refusal = error instanceof EngineRefusal && this.hooks.notARead?.(error.detail ?? "");
        throw refusal || error;
      })
      .catch(refusedAs("EVALUATION_FAILED", "The expression could not be evaluated."));
  }

  /** For `raw`. */
  contextOf(expression: string, mayExecute: boolean): string | undefined {
    return this.hooks.context?.(expression, mayExecute);
  }

  async list(args: P.VariablesArguments): Promise<P.Variable[]> {
    return (await this.connection.request("variables", args)).variables ?? [];
  }

  describeAll(variables: P.Variable[], place: FrameRef): Variable[] {
    const tidy = this.hooks.variable ?? ((variable: Variable) => variable);
    return variables.flatMap((variable) => tidy(this.#describe(variable, place)) ?? []);
  }

  forget(): void {
    this.#parents.clear();
  }

  #describe(variable: P.Variable, place: FrameRef): Variable {
    const {
      name,
      value,
      type,
      variablesReference: reference,
      indexedVariables: indexed,
      evaluateName: path,
    } = variable;
    const handle = reference > 0 ? this.#parents.add({ reference, indexed, path, place }) : undefined;
    return { name, value: clipped(value, MAX_VALUE_LENGTH), type, handle };
  }
}

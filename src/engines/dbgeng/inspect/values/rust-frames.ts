// Locals and expressions by Rust's rules where the frame is Rust's, and by C++'s elsewhere.
import { hasCode } from "../../../../base/errors.ts";
import type { FrameRef, Variable } from "../../../../target/model.ts";
import { evaluateRust, rustTreeOf } from "../../../common/rust/evaluation.ts";
import { parseRust, type RustExpression } from "../../../common/rust/syntax.ts";
import type { EngineLocal } from "../../protocol/addon.ts";
import { isLost } from "../registers.ts";
import type { FrameScope, Stacks } from "../stack/stacks.ts";
import { Access } from "./expressions/access.ts";
import { ViewedValues } from "./expressions/rust.ts";
import type { ValueReader } from "./reader.ts";
import { nameableLocals } from "./rust-locals.ts";
import type { Value } from "./value.ts";

const METHOD_CALL = /\.\w+\(/;

interface CppValues {
  valueOf(name: string, place: FrameRef): Promise<Value>;
  describe(value: Value): Promise<Variable>;
}

export class RustFrames {
  constructor(
    private readonly reader: ValueReader,
    private readonly stacks: Stacks,
    private readonly cpp: CppValues,
  ) {}

  async locals(place: FrameRef, scope: FrameScope): Promise<EngineLocal[]> {
    const all = await this.reader.debuggee.client.call("locals", { scope });
    const declared = async () => ((await this.stacks.isRust(place)) ? this.stacks.variablesAt(place) : []);
    const nameable = await nameableLocals(all, declared);
    return nameable.length < all.length && (await this.stacks.isRust(place)) ? nameable : all;
  }

  /** What reads the same in C++ is tried as that first, which costs other languages nothing. */
  async evaluate<Result>(
    expression: string,
    place: FrameRef,
    asCpp: () => Promise<Result>,
    fromRust: (variable: Variable) => Result | undefined,
  ): Promise<Result> {
    const asRust = async (tree: RustExpression | undefined, cppMayTry: boolean) => {
      if (!tree || !(await this.stacks.isRust(place))) return undefined;
      const frame = { valueOf: (name: string) => this.#variable(name, place), describe: this.cpp.describe };
      const variable = await evaluateRust(tree, new ViewedValues(this.reader, frame), cppMayTry);
      return variable && fromRust(variable);
    };
    const tree = rustTreeOf(expression);
    if (tree) return (await asRust(tree, !METHOD_CALL.test(expression))) ?? asCpp();
    return asCpp().catch(async (error: unknown) => {
      const isRefused = hasCode(error, "EVALUATION_FAILED");
      return (await asRust(isRefused ? parseRust(expression) : undefined, false)) ?? Promise.reject(error);
    });
  }

  async #variable(name: string, place: FrameRef): Promise<Value> {
    const { reader } = this;
    const scope = await this.stacks.scopeOf(place);
    const [local, rival] = (await this.locals(place, scope)).filter((one) => one.name === name);
    if (local?.address === undefined || rival || isLost(local, scope)) return this.cpp.valueOf(name, place);
    const value = { type: await reader.types.get(local), at: reader.debuggee.space.fromEngine(local.address) };
    return new Access(reader).referent(value);
  }
}

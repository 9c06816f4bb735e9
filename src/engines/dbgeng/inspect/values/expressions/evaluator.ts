// Evaluates what the engine cannot. Names and arithmetic are still the engine's, so that they mean the same in both.
import { evaluationFailed } from "../../../../../base/errors.ts";
import { hex } from "../../../../../base/numbers.ts";
import { STAND_IN } from "../../../guard/expression.ts";
import type { ValueReader } from "../reader.ts";
import { floating } from "../scalars.ts";
import { arrayOf, basicType, type Type } from "../types.ts";
import type { Value } from "../value.ts";
import { whyUnreadable } from "../views/index.ts";
import { Access, BOOL } from "./access.ts";
import type { Expression } from "./syntax.ts";

const COMPARISONS: Record<string, (order: number) => boolean> = {
  "==": (order) => order === 0,
  "!=": (order) => order !== 0,
  "<": (order) => order < 0,
  ">": (order) => order > 0,
  "<=": (order) => order <= 0,
  ">=": (order) => order >= 0,
};
const INT = basicType("int", 4);
const INTEGER_NAMES: Record<number, string> = { 1: "char", 2: "short", 4: "int", 8: "int64" };

export interface Engine {
  evaluate(text: string): Promise<Value>;
  lastError(): Promise<Value>;
}

export class Evaluator {
  readonly #access: Access;

  constructor(
    private readonly reader: ValueReader,
    private readonly engine: Engine,
  ) {
    this.#access = new Access(reader);
  }

  evaluate(expression: Expression): Promise<Value> {
    return this.#value(expression).catch((error: unknown) => {
      throw evaluationFailed(`a container is ${whyUnreadable(error)}`);
    });
  }

  async #value(expression: Expression): Promise<Value> {
    const access = this.#access;
    switch (expression.kind) {
      case "leaf":
        return this.#leaf(expression.text);
      case "member":
        return access.member(await this.#value(expression.object), expression.name);
      case "index":
        return access.index(await this.#value(expression.object), await this.#value(expression.index));
      case "call": {
        const { object, arrow, name, argument } = expression;
        const owner = await this.#value(object);
        const receiver = arrow || owner.type.kind === "pointer" ? await access.dereference(owner) : owner;
        return access.call(receiver, name, argument && (await this.#value(argument)));
      }
      case "choice":
        return this.#value(
          (await access.isTrue(await this.#value(expression.condition))) ? expression.yes : expression.no,
        );
      case "unary":
        return this.#unary(expression.operator, expression.operand);
      case "binary":
        return this.#binary(expression.operator, expression.left, expression.right);
    }
  }

  async #leaf(text: string): Promise<Value> {
    if (text === STAND_IN.lastError) return this.engine.lastError();
    if (text === "nullptr" || /^(?:0|[1-9]\d{0,8})$/.test(text))
      return this.reader.constant(BigInt(Number(text) || 0), INT);
    if (!text.startsWith(STAND_IN.text)) return this.#access.referent(await this.engine.evaluate(text));
    const at = Buffer.from(text.slice(STAND_IN.text.length), "hex");
    return { type: arrayOf(basicType("char", 1), at.length), at, counted: true };
  }

  async #unary(operator: string, operand: Expression): Promise<Value> {
    if (operator === "&" && operand.kind === "leaf") return this.engine.evaluate(`&${operand.text}`);
    const [access, value] = [this.#access, await this.#value(operand)];
    if (operator === "*") return access.dereference(value);
    if (operator === "&") return access.addressOf(value);
    if (operator === "!") return this.#truth(!(await access.isTrue(value)));
    if (operator === "sizeof") return this.reader.constant(BigInt(value.type.size), INT);
    return this.engine.evaluate(`${operator}${await this.#literal(value)}`);
  }

  async #binary(operator: string, first: Expression, second: Expression): Promise<Value> {
    const [access, left] = [this.#access, await this.#value(first)];
    if (operator === "&&" || operator === "||") {
      const decided = (await access.isTrue(left)) === (operator === "||");
      return this.#truth(decided ? operator === "||" : await access.isTrue(await this.#value(second)));
    }
    const right = await this.#value(second);
    if (operator === "=") return this.#assign(left, right);
    const compare = COMPARISONS[operator];
    // Two pointers are compared as addresses, as in C.
    if (compare && (left.type.kind !== "pointer" || right.type.kind !== "pointer")) {
      const a = await access.textOf(left);
      const b = a === undefined ? undefined : await access.textOf(right);
      if (a !== undefined && b !== undefined) return this.#truth(compare(Number(a > b) - Number(a < b)));
    }
    const { type } = await access.scalar(left);
    if (type.kind === "pointer" && /^[-+]$/.test(operator) && (await access.scalar(right)).type.kind !== "pointer") {
      const bytes = (await access.number(right)) * BigInt(type.target.size || 1);
      return this.reader.constant((await access.number(left)) + (operator === "+" ? bytes : -bytes), type);
    }
    return this.engine.evaluate(`${await this.#literal(left)} ${operator} ${await this.#literal(right)}`);
  }

  async #assign(target: Value, value: Value): Promise<Value> {
    const { type } = target;
    if (!["integer", "float", "bool", "enum", "pointer"].includes(type.kind))
      throw evaluationFailed("only a number or a pointer can be assigned");
    const address = await this.#access.number(this.#access.addressOf(target));
    await this.engine.evaluate(
      `*(${engineName(type)} *)${hex(this.reader.debuggee.space.toEngine(address))} = ${await this.#literal(value)}`,
    );
    this.reader.debuggee.space.forget();
    return target;
  }

  #truth(holds: boolean): Value {
    return this.reader.constant(BigInt(holds), BOOL);
  }

  async #literal(operand: Value): Promise<string> {
    const value = await this.#access.scalar(operand);
    const { type } = value;
    const number =
      type.kind === "float"
        ? floating(await this.reader.bytes(value, type.size), type.size)
        : hex(BigInt.asUintN(8 * type.size, await this.#access.number(value)));
    return `((${engineName(type)})(${type.kind === "float" && /^-?\d+$/.test(number) ? `${number}.0` : number}))`;
  }
}

function engineName(type: Type): string {
  if (type.kind === "float" || type.kind === "bool") return type.name;
  return `${type.kind === "integer" && type.signed ? "" : "unsigned "}${INTEGER_NAMES[type.size] ?? "int64"}`;
}

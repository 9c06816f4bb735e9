import { evaluationFailed, orElse, RingsideError } from "../../../../base/errors.ts";
import { isRead } from "../../../../target/effects.ts";
import type { FrameRef, Variable, VariablePage } from "../../../../target/model.ts";
import { Handles } from "../../../common/handles.ts";
import { explain } from "../../client/client.ts";
import { expressionEffects, rebuildExpression } from "../../guard/expression.ts";
import { unknownNameIn, Variables } from "../../inspect/values/variables.ts";
import type { RowSource, SymbolRow } from "../../protocol/addon.ts";

const MAX_LOCALS = 1000;
const LEADING_NUMBER = /^(?:0n-?\d+|0x[\da-f`]+|-?\d+|true|false)(?![\w.])/i;
/** What the engine prints in place of a value that has only parts. */
const AGGREGATE = /^(?:struct|class|union) |\[\d+\]$/;
const ENUMERATOR = /^\w+ \((0n-?\d+|0x[\da-f]+|\d+)\)$/i;

function numberIn(text: string): bigint | undefined {
  const word = LEADING_NUMBER.exec(ENUMERATOR.exec(text)?.[1] ?? text)?.[0];
  if (word === "true" || word === "false") return BigInt(word === "true");
  return word === undefined ? undefined : BigInt(word.replace(/^0n|`/g, ""));
}

/** The engine's text follows the person's radix. Ours has decimal numbers and hexadecimal pointers. */
function valueText({ text = "", type = "" }: SymbolRow): string {
  if (AGGREGATE.test(text)) return "{...}";
  const isPointer = /[*\]]/.test(type);
  const bare = text.replace(/^(0x[\da-f`]+) (?:struct|class|union) .*|^[\w ]+ \[\d+\] (".*)/i, "$1$2");
  return bare.replace(/^(?:0n-?\d+|0x[\da-f`]+)(?![\w.])|(?<=\()0n-?\d+(?=\)$)/i, (word) => {
    const number = numberIn(word) ?? 0n;
    return isPointer ? `0x${number.toString(16)}` : `${number}`;
  });
}

/** Values as the server's engine words them: the layouts of its types cannot be read from here. */
export class ServerVariables extends Variables {
  readonly #parents = new Handles<RowSource>();

  override async locals(place: FrameRef): Promise<Variable[]> {
    const source = { scope: await this.stacks.scopeOf(place), path: [] };
    const { rows } = await this.debuggee.client.call("symbolRows", { ...source, offset: 0, count: MAX_LOCALS });
    return rows.sort((a, b) => Number(b.isArgument) - Number(a.isArgument)).map((row) => this.#describe(row, source));
  }

  override async children(handle: number, offset: number, count: number): Promise<VariablePage> {
    const source = this.#parents.get(handle);
    const { rows, total } = await this.debuggee.client
      .call("symbolRows", { ...source, offset, count })
      .catch(explain("EVALUATION_FAILED", "The value cannot be opened"));
    return { variables: rows.map((row) => this.#describe(row, source)), total };
  }

  override async evaluate(expression: string, place: FrameRef): Promise<Variable> {
    const { row, source } = await this.#row(expression, place);
    // Opening a value evaluates it again.
    const hasChildren = row.hasChildren && isRead(expressionEffects(expression));
    return this.#describe({ ...row, name: expression, hasChildren }, source);
  }

  override async numberOf(expression: string, place: FrameRef): Promise<bigint> {
    const { text = "", type = "", address } = (await this.#row(expression, place)).row;
    const number = AGGREGATE.test(text) || type.endsWith("]") ? address : numberIn(text);
    if (number !== undefined) return number;
    throw new RingsideError("EVALUATION_FAILED", "The expression has no value that can be read.");
  }

  override async isTrue(expression: string, place: FrameRef): Promise<boolean> {
    return (await this.numberOf(expression, place)) !== 0n;
  }

  override async assign(name: string, value: string, place: FrameRef): Promise<void> {
    const scope = await this.stacks.scopeOf(place);
    await this.debuggee.client
      .call("writeLocal", { scope, name: rebuildExpression(name), value: rebuildExpression(value) })
      .catch(explain("EVALUATION_FAILED", "The value could not be assigned"));
  }

  override forget(): void {
    this.#parents.clear();
  }

  async #row(written: string, place: FrameRef): Promise<{ row: SymbolRow; source: RowSource }> {
    // Without the brackets, a leading number would be taken for an address.
    const source = { scope: await this.stacks.scopeOf(place), expression: `(${rebuildExpression(written)})`, path: [] };
    const found = await this.debuggee.client
      .call("symbolRows", { ...source, offset: 0, count: 1 })
      .catch(orElse(undefined));
    const row = found?.rows[0];
    if (row?.text && row.type && !/^<.*error|^\*{3}/i.test(row.text)) return { row, source };
    throw evaluationFailed(
      unknownNameIn(row?.text ?? "") ?? row?.text,
      "Check the names against the frame's locals. Write a register as @rax, and a global as module!name.",
    );
  }

  #describe(row: SymbolRow, source: RowSource): Variable {
    const handle = row.hasChildren ? this.#parents.add({ ...source, path: [...source.path, row.index] }) : undefined;
    return { name: row.name ?? "", type: row.type, value: valueText(row), handle };
  }
}

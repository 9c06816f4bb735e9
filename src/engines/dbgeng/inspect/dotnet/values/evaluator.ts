// Evaluates C# by reading memory. It shares its parser and its guard with C++, whose syntax is near enough.
import { evaluationFailed } from "../../../../../base/errors.ts";
import { bytesOf } from "../../../../../formats/cpu.ts";
import { typeText } from "../../../../../formats/dotnet/names.ts";
import { ELEMENT, KEYWORDS } from "../../../../../formats/dotnet/signature.ts";
import { rebuildExpression, STAND_IN } from "../../../guard/expression.ts";
import { type Expression, parseExpression } from "../../values/expressions/syntax.ts";
import { isSmall } from "../load.ts";
import type { ManagedType } from "../types.ts";
import { itemsOf } from "./collections.ts";
import type { Local } from "./locals.ts";
import { binary, converted, isEqual, isTrue, numeric, present, truth } from "./operators.ts";
import { typeNameOf } from "./preview.ts";
import {
  DOUBLE,
  type Enumeration,
  FLOAT,
  INT,
  integer,
  isComposite,
  LONG,
  type Value,
  type ValueReader,
} from "./reader.ts";

const MAX_KEYS_SEARCHED = 20_000;
const KEYS_AT_ONCE = 256;
const MAX_TEXT = 2 ** 20;
const MAX_OUTER_TYPES = 8;
const CASTS = new Map([...KEYWORDS].map(([element, [word]]) => [`(${word})`, element]));
const PRIMITIVES = new RegExp(`^(?:${[...KEYWORDS.values()].map(([word]) => word).join("|")})$`);
const NO_CALLS = "no method is called, as nothing runs in the program; read the fields instead";
const ON_TEXT: Record<string, (text: string, part: string) => boolean> = {
  Contains: (text, part) => text.includes(part),
  StartsWith: (text, part) => text.startsWith(part),
  EndsWith: (text, part) => text.endsWith(part),
};

export interface EvaluationScope {
  locals(): Promise<Local[]>;
  /** The class of the frame's method. */
  owner(): Promise<ManagedType | undefined>;
  exception(): Promise<Value>;
  assigned(): void;
}

/** The start of a dotted name that is no value: a type, or so far only a namespace. */
interface Named {
  kind: "name";
  path: string;
  type?: Enumeration;
  /** What is wrong if the type that it began with was meant, and no namespace of that name. */
  problem?: string;
}

export class Evaluator {
  constructor(
    private readonly reader: ValueReader,
    private readonly scope: EvaluationScope,
  ) {}

  async evaluate(text: string): Promise<Value> {
    // The parser knows `?.` as `->`, and an index with several parts as several indexes.
    const rebuilt = rebuildExpression(text)
      .replace(/\?\.(?!\d)/g, "->")
      .replace(/,(?=[^[\]()]*\])/g, "][");
    const parsed = parseExpression(rebuilt, PRIMITIVES);
    if (!parsed)
      throw evaluationFailed("it is not C# that can be read: names, members, indexes, literals and operators");
    return this.#value(parsed);
  }

  async #value(expression: Expression): Promise<Value> {
    const found = await this.#evaluate(expression);
    if (found.kind !== "name") return found;
    if (found.type) throw evaluationFailed(`${found.path} is a type`);
    throw evaluationFailed(found.problem ?? `${found.path} is not a name in this frame or in the program's assemblies`);
  }

  async #evaluate(expression: Expression): Promise<Value | Named> {
    switch (expression.kind) {
      case "leaf":
        return this.#leaf(expression.text);
      case "member": {
        const object = await this.#evaluate(expression.object);
        return object.kind === "null" && isConditional(expression) ? object : this.#member(object, expression.name);
      }
      case "call":
        return this.#call(
          await this.#value(expression.object),
          expression.name,
          expression.argument && (await this.#value(expression.argument)),
        );
      case "index":
        return this.#index(expression);
      case "unary":
        return this.#unary(expression.operator, await this.#value(expression.operand));
      case "choice":
        return this.#value(isTrue(await this.#value(expression.condition)) ? expression.yes : expression.no);
      case "binary": {
        const { operator } = expression;
        const left = await this.#value(expression.left);
        if (operator === "&&" || operator === "||")
          return truth(
            isTrue(left) === (operator === "||") ? isTrue(left) : isTrue(await this.#value(expression.right)),
          );
        const right = await this.#value(expression.right);
        return operator === "=" ? this.#assign(left, right) : binary(this.reader, operator, left, right);
      }
    }
  }

  async #leaf(text: string): Promise<Value | Named> {
    const { reader, scope } = this;
    if (text.startsWith(STAND_IN.text))
      return { kind: "text", text: Buffer.from(text.slice(STAND_IN.text.length), "hex").toString() };
    if (/^\d/.test(text)) return literal(text);
    if (text === "null") return { kind: "null" };
    if (text === "true" || text === "false") return truth(text === "true");
    if (text === "$exception") return scope.exception();
    const locals = await scope.locals();
    const local = locals.find(({ name }) => name === text.replace(/^@/, ""));
    if (local) return local.value;
    const self = locals.find(({ name }) => name === "this")?.value;
    const own = isComposite(self) ? await reader.member(self.type, text, self) : undefined;
    if (own) return own;
    let owner = await scope.owner();
    for (let depth = 0; owner && depth < MAX_OUTER_TYPES; depth++) {
      const member = await reader.member(owner, text);
      if (member) return member;
      const outer = (await owner.module?.assembly())?.outerType(owner.token);
      owner = outer && owner.module ? await reader.runtime.types.defined(owner.module, outer) : undefined;
    }
    const [, inSystem] = [...KEYWORDS.values()].find(([word]) => word === text) ?? [];
    return this.#named(inSystem ? `System.${inSystem}` : text);
  }

  /** A namespace may be left out, as under `using`. The user's types come first, and then those of libraries that are in use. */
  async #named(path: string): Promise<Named> {
    const { runtime } = this.reader;
    const first = (await this.scope.owner())?.module;
    let unused: Enumeration | undefined;
    for (const module of (await runtime.modules()).toSorted((a, b) => Number(b === first) - Number(a === first))) {
      const assembly = await module.assembly();
      const [token] = assembly?.typesNamed(path) ?? [];
      if (!assembly || !token) continue;
      const type = { module, token, name: typeText(assembly.typeName(token)) };
      if (!module.system || (await runtime.types.defined(module, token))) return { kind: "name", path, type };
      unused ??= type;
    }
    return { kind: "name", path, type: unused };
  }

  async #member(object: Value | Named, name: string): Promise<Value | Named> {
    const { reader } = this;
    if (object.kind === "name") {
      const { type: named, path } = object;
      const type = named?.module && (await reader.runtime.types.defined(named.module, named.token));
      const member = type ? await reader.member(type, name) : named && (await reader.constant(named, name));
      const inner = member ?? (await this.#named(`${path}.${name}`));
      if (inner.kind !== "name" || inner.type) return inner;
      if (!named) return { ...inner, problem: object.problem };
      if (type) return { ...inner, problem: `${named.name} has no static member ${name}` };
      const isLeftOut = isSmall(reader.runtime.debuggee);
      return {
        ...inner,
        problem: isLeftOut ? `${named.name} is not in the dump` : `the program has not used ${named.name} yet`,
      };
    }
    const value = present(object);
    if (name === "Length" || name === "Count") {
      const size = (await reader.text(value, 0))?.length ?? (await itemsOf(reader, value))?.size;
      if (size !== undefined) return integer(size);
    }
    const member = isComposite(value) ? await reader.member(value.type, name, value) : undefined;
    // The message of an exception comes from a property with code.
    const stored = member?.kind === "absent" && name === "Message" ? await reader.field(value, "message") : undefined;
    if (member) return stored ?? member;
    // A nullable value was read as what it holds.
    if (name === "HasValue") return truth(value.kind !== "null");
    if (value.kind === "null") throw evaluationFailed(`${name} is asked of null`);
    if (name === "Value" && value.kind !== "object") return value;
    throw evaluationFailed(`${typeNameOf(value)} has no field ${name}`);
  }

  /** Those that reading can answer. */
  async #call(object: Value, name: string, argument: Value | undefined): Promise<Value> {
    const { reader } = this;
    const [text, part] = await Promise.all([object, argument].map((one) => reader.text(one, MAX_TEXT)));
    if (text && part && Object.hasOwn(ON_TEXT, name)) return truth(ON_TEXT[name]?.(text.text, part.text) === true);
    if (argument && name === "Equals") return truth(await isEqual(reader, object, argument));
    if (argument && name === "HasFlag")
      return truth(await isEqual(reader, await binary(reader, "&", object, argument), argument));
    if (argument && (name === "Contains" || name === "ContainsKey"))
      return truth((await this.#find(object, argument)) !== undefined);
    throw evaluationFailed(NO_CALLS);
  }

  async #find(collection: Value, wanted: Value): Promise<Value | undefined> {
    const items = await itemsOf(this.reader, present(collection));
    if (!items) throw evaluationFailed(NO_CALLS);
    for (let first = 0; first < items.size; first += KEYS_AT_ONCE) {
      if (first >= MAX_KEYS_SEARCHED)
        throw evaluationFailed(
          `only the first ${MAX_KEYS_SEARCHED} items are searched; debug_inspect pages through all`,
        );
      const page = await Promise.all(
        Array.from({ length: Math.min(KEYS_AT_ONCE, items.size - first) }, (_, at) => items.at(first + at)),
      );
      const marks = await Promise.all(page.map(({ key, value }) => isEqual(this.reader, key ?? value, wanted)));
      if (marks.includes(true)) return page[marks.indexOf(true)]?.value;
    }
    return undefined;
  }

  async #index(expression: Expression & { kind: "index" }): Promise<Value> {
    const indexes: Value[] = [];
    let inner: Expression = expression;
    for (; inner.kind === "index"; inner = inner.object) indexes.unshift(await this.#value(inner.index));
    let value = await this.#value(inner);
    while (indexes.length > 0) value = await this.#item(present(value), indexes);
    return value;
  }

  /** Takes as many of the indexes as the value needs. */
  async #item(value: Value, indexes: Value[]): Promise<Value> {
    const { reader } = this;
    const [items, text] = [await itemsOf(reader, value), await reader.text(value, MAX_TEXT)];
    if (items?.kind === "map") {
      const found = await this.#find(value, indexes.shift() ?? value);
      if (found) return found;
      throw evaluationFailed("the dictionary has no such key");
    }
    const bounds = items?.bounds ?? [items?.size ?? text?.text.length];
    let flat = 0;
    for (const bound of bounds) {
      if (bound === undefined)
        throw evaluationFailed(`${typeNameOf(value) ?? "null"} has no items that can be read by index`);
      const index = Number((await numeric(reader, indexes.shift() ?? { kind: "null" })).value);
      if (!Number.isInteger(index) || index < 0 || index >= bound)
        throw evaluationFailed(`index ${index} is outside 0 to ${bound - 1}`);
      flat = flat * bound + index;
    }
    return items ? (await items.at(flat)).value : integer(text?.text.charCodeAt(flat) ?? 0, ELEMENT.char);
  }

  async #unary(operator: string, operand: Value): Promise<Value> {
    const { reader } = this;
    if (operator === "!") return truth(!isTrue(operand));
    if (operator === "&") {
      const at = "at" in operand ? operand.at : undefined;
      if (typeof at !== "bigint") throw evaluationFailed("it has no address");
      return integer(at, ELEMENT.pointer);
    }
    if (operator === "sizeof" && operand.kind === "primitive") return integer(reader.sizeOf(operand.element));
    const { value, element } = await numeric(reader, operand);
    if (operator === "*") return reader.object(BigInt(value));
    if (operator === "~") return binary(reader, "^", operand, integer(-1, element));
    if (operator === "-" || operator === "+") return binary(reader, operator, integer(0), operand);
    const cast = CASTS.get(operator);
    if (cast && cast !== ELEMENT.boolean && reader.sizeOf(cast) > 0) return converted(reader, value, cast);
    throw evaluationFailed("only casts to numbers are understood");
  }

  /** A reference cannot be stored without telling the garbage collector. */
  async #assign(target: Value, value: Value): Promise<Value> {
    const { reader } = this;
    if (target.kind !== "primitive" || typeof target.at !== "bigint")
      throw evaluationFailed("only a number, bool, char or enum that is in memory can be assigned");
    const { element, at } = target;
    const number =
      element === ELEMENT.boolean
        ? BigInt(isTrue(value))
        : converted(reader, (await numeric(reader, value)).value, element).value;
    const real = new Uint8Array((element === FLOAT ? Float32Array : Float64Array).of(Number(number)).buffer);
    const { client, space } = reader.runtime.debuggee;
    const bytes = typeof number === "bigint" ? bytesOf(number, reader.sizeOf(element)) : real;
    await client.call("writeMemory", { address: space.toEngine(at), bytes, physical: false });
    space.forget();
    this.scope.assigned();
    return { ...target, value: element === ELEMENT.boolean ? number !== 0n : number };
  }
}

/** `a?.b.c` is null if `a` is. */
function isConditional(expression: Expression): boolean {
  return expression.kind === "member" && (expression.arrow || isConditional(expression.object));
}

function literal(written: string): Value {
  const text = written.replaceAll("_", "").toLowerCase();
  const [, digits, suffix] = /^(0x[\da-f]+|0b[01]+|\d+)(u?l?|lu)$/.exec(text) ?? [];
  if (digits) {
    const value = BigInt(digits);
    return integer(value, value >= 2n ** 63n ? LONG + 1 : value >= 2n ** 31n || suffix ? LONG : INT);
  }
  const value = Number(text.replace(/[fdm]$/, ""));
  if (Number.isNaN(value)) throw evaluationFailed(`${written} is not a number`);
  return text.endsWith("f")
    ? { kind: "primitive", element: FLOAT, value: Math.fround(value) }
    : { kind: "primitive", element: DOUBLE, value };
}

// The Rust expressions that only read, and that no debugger here evaluates as Rust would.

const METHODS = ["len", "is_empty", "is_some", "is_none", "is_ok", "is_err"] as const;
export type Method = (typeof METHODS)[number];

export type RustExpression =
  | { kind: "literal"; value: bigint | number | boolean | string }
  | { kind: "variable"; name: string }
  | { kind: "variant"; name: string; payload?: RustExpression }
  | { kind: "field"; of: RustExpression; name: string }
  | { kind: "index"; of: RustExpression; at: RustExpression }
  | { kind: "method"; of: RustExpression; name: Method }
  | { kind: "cast"; of: RustExpression; type: string }
  | { kind: "unary"; operator: string; of: RustExpression }
  | { kind: "binary"; operator: string; left: RustExpression; right: RustExpression };

const MAX_LENGTH = 1000;
const NUMBER_TYPE = "[iu](?:8|16|32|64|128|size)|f32|f64";
const TOKEN =
  /\s*(b?"(?:[^"\\]|\\.)*"|b?'(?:[^'\\]|\\[^']+|\\')'|(?<!\.\s*)\d[\d_]*\.\d[\d_]*|\w+(?:::\w+)*|&&|\|\||<<|>>|[<>=!]=|[-+*/%&|^<>!.()[\]])/guy;
/** The loosest first. */
const LEVELS = ["||", "&&", "== != < > <= >=", "|", "^", "&", "<< >>", "+ -", "* / %"].map((level) => level.split(" "));
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", 0: "\0" };

export function unescaped(text: string): string {
  return text.replace(/\\(?:x([\da-f]{2})|u\{([\da-f]{1,5})\}|(.))/gi, (_, byte, point, other = "") =>
    (byte ?? point) ? String.fromCodePoint(Number.parseInt(byte ?? point, 16)) : (ESCAPES[other] ?? other),
  );
}

class NotOfTheSubset extends Error {}

class Parser {
  constructor(private readonly tokens: string[]) {}

  whole(): RustExpression {
    const tree = this.#binary(0);
    if (this.tokens.length > 0) throw new NotOfTheSubset();
    return tree;
  }

  #take(...wanted: string[]): string | undefined {
    return wanted.includes(this.tokens[0] ?? "") ? this.tokens.shift() : undefined;
  }

  #expect(pattern: RegExp): string {
    const token = this.tokens.shift() ?? "";
    if (!pattern.test(token)) throw new NotOfTheSubset();
    return token;
  }

  #closedBy(pattern: RegExp): RustExpression {
    const inner = this.#binary(0);
    this.#expect(pattern);
    return inner;
  }

  #binary(level: number): RustExpression {
    const operators = LEVELS[level];
    if (!operators) return this.#cast();
    let left = this.#binary(level + 1);
    for (let operator = this.#take(...operators); operator; operator = this.#take(...operators))
      left = { kind: "binary", operator, left, right: this.#binary(level + 1) };
    return left;
  }

  #cast(): RustExpression {
    let of = this.#unary();
    while (this.#take("as")) of = { kind: "cast", of, type: this.#expect(new RegExp(`^(?:${NUMBER_TYPE})$`)) };
    return of;
  }

  #unary(): RustExpression {
    const operator = this.#take("!", "-", "*");
    if (operator) return { kind: "unary", operator, of: this.#unary() };
    let of = this.#primary();
    for (let token = this.#take(".", "["); token; token = this.#take(".", "["))
      of = token === "." ? this.#member(of) : { kind: "index", of, at: this.#closedBy(/^\]$/) };
    return of;
  }

  #member(of: RustExpression): RustExpression {
    const name = this.#expect(/^\w+$/);
    if (!this.#take("(")) return { kind: "field", of, name };
    this.#expect(/^\)$/);
    const method = METHODS.find((one) => one === name);
    if (!method) throw new NotOfTheSubset();
    return { kind: "method", of, name: method };
  }

  #primary(): RustExpression {
    if (this.#take("(")) return this.#closedBy(/^\)$/);
    const token = this.#expect(/^[\w"']/);
    const value = literalOf(token);
    if (value !== undefined) return { kind: "literal", value };
    if (/^[a-z_]\w*$/.test(token)) return { kind: "variable", name: token };
    // A constant's name is all in capitals.
    const name = /^(?:\w+::)*([A-Z]\w*[a-z]\w*|(?<=::)[A-Z]\d*)$/.exec(token)?.[1];
    if (!name) throw new NotOfTheSubset();
    return { kind: "variant", name, payload: this.#take("(") ? this.#closedBy(/^\)$/) : undefined };
  }
}

function literalOf(token: string): bigint | number | boolean | string | undefined {
  if (token === "true" || token === "false") return token === "true";
  const [, quote, text = ""] = /^b?(["'])(.*)\1$/s.exec(token) ?? [];
  if (quote) return quote === '"' ? unescaped(text) : BigInt(unescaped(text).codePointAt(0) ?? 0);
  const digits = /^\d/.test(token) ? token.replace(/[iu](?:\d+|size)$|_/g, "") : "";
  if (/^\d+\.\d+$/.test(digits)) return Number(digits);
  return /^(?:\d+|0x[\da-fA-F]+|0o[0-7]+|0b[01]+)$/.test(digits) ? BigInt(digits) : undefined;
}

/** Undefined for any other text, which is left to the debugger. */
export function parseRust(text: string): RustExpression | undefined {
  const matches = text.length > MAX_LENGTH ? [] : [...text.matchAll(TOKEN)];
  if (matches.map(([whole]) => whole).join("") !== text.trimEnd()) return undefined;
  try {
    return new Parser(matches.map(([, token = ""]) => token)).whole();
  } catch (error) {
    if (error instanceof NotOfTheSubset) return undefined;
    throw error;
  }
}

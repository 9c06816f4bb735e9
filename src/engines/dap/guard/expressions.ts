// The guards for each language's expressions: parse and allow.
import type { Effect } from "../../../debugger/effects.ts";
import { proveNative } from "../../../debugger/guards/native-expression.ts";
import {
  END,
  effectsOf,
  type Grammar,
  type Proof,
  prove,
  rule,
  UNPROVEN_EXPRESSION,
  WORD,
  within,
} from "../../../debugger/guards/syntax.ts";

const NUMBER = String.raw`(?:0[xXoObB][\da-fA-F_]+|(?:\d[\d_]*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?[ij]?)${END}`;
const STRING = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;

const PYTHON_KEYWORD = `(?:and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield)${END}`;
const DUNDER = String.raw`__(?!(?:name|qualname|file|doc)__${END})\w+__`;
const PYTHON_NAME = `(?!${PYTHON_KEYWORD}|${DUNDER})${WORD}`;

const PYTHON: Grammar = {
  operand: [
    // No `f` or `t` prefix: those strings hold code.
    rule(`(?:[bB][rR]?|[rR][bB]?|[uU])?(?:${STRING})|${NUMBER}`, "operator"),
    rule(`${PYTHON_NAME} *=(?!=)`, "operand", "execute", within("(")),
    rule(PYTHON_NAME, "operator"),
    rule(String.raw`lambda${END}[\w, ]*:`, "operand", "execute"),
    // Unpacking uses up an iterator.
    rule(String.raw`\*\*?`, "operand", "execute", within("([{")),
    rule(`not${END}|[-+~([{]`, "operand"),
    rule(":", "operand", undefined, within("[")),
    rule(String.raw`[)\]}]`, "operator", undefined, ({ before }) => /[([{,:]\s*$/.test(before)),
  ],
  operator: [
    rule(String.raw`\. *(?!format(?:_map)?${END})${PYTHON_NAME}|[)\]}]`, "operator"),
    rule(String.raw`\. *format(?:_map)?${END}(?![ \t)]*\()`, "operator"),
    rule(String.raw`\(`, "operand", "execute"),
    rule(`for${END}`, "operand", "execute", within("([{")),
    rule(String.raw`(?:[-+*/%&|^@:]|\*\*|//|<<|>>)?=(?!=)`, "operand", "write"),
    rule(String.raw`(?:and|or|if|else|in|is|not +in)${END}|\*\*|//|<<|>>|[<>=!]=|[-+*/%&|^@<>,[]`, "operand"),
    rule(":", "operand", undefined, within("[{")),
  ],
};

const GO_NAME = `(?!(?:func|go|defer|chan|map|struct|interface)${END})${WORD}`;
const GO_BUILTIN =
  "len|cap|real|imag|complex|min|max|string|bool|byte|rune|uintptr|u?int(?:8|16|32|64)?|float(?:32|64)";
const GO_TYPE = String.raw`(?:\*|\[\d*\])*${GO_NAME}(?:\.${GO_NAME})?`;

const GO: Grammar = {
  operand: [
    // Delve calls a function only after `call `, so these stay harmless where a program has redefined the name.
    rule(String.raw`(?:${GO_BUILTIN}|\[\](?:byte|rune)|\(\*${GO_TYPE}\))\(`, "operand"),
    rule(`${GO_NAME}|${NUMBER}|${STRING}`, "operator"),
    rule("[-+*&!^(]", "operand"),
    rule(String.raw`: *\]`, "operator"),
    rule(":", "operand", undefined, within("[")),
  ],
  operator: [
    rule(String.raw`\.(?:${GO_NAME}|\(${GO_TYPE}\))|[)\]]|: *\]`, "operator"),
    rule(String.raw`\( *\)`, "operator", "execute"),
    rule(String.raw`\(`, "operand", "execute"),
    rule(String.raw`\+\+|--`, "operator", "write"),
    rule("(?:[-+*/%&|^]|<<|>>)?=(?!=)", "operand", "write"),
    rule(String.raw`&&|\|\||<<|>>|&\^|[<>=!]=|/(?![/*])|<(?!-)|[-+*%&|^>[]`, "operand"),
    rule(",", "operand", undefined, within("(")),
    rule(":", "operand", undefined, within("[")),
  ],
};

const effectsOrWorst = (proof: Proof) => effectsOf(proof ?? UNPROVEN_EXPRESSION);

export function pythonEffects(expression: string): Effect[] {
  // debugpy makes a line break of @LINE@, and Python reads names in their compatibility form.
  const names = expression.replace(new RegExp(STRING, "g"), '""');
  if (expression.includes("@LINE@") || names !== names.normalize("NFKC")) return effectsOrWorst(undefined);
  const proof = prove(expression, PYTHON);
  // A call can make a name of a string, as getattr does.
  return effectsOrWorst(proof?.includes("execute") && new RegExp(DUNDER, "u").test(expression) ? undefined : proof);
}

export function goEffects(expression: string): Effect[] {
  return effectsOrWorst(/^\s*(?:call|dlv)\s/.test(expression) ? undefined : prove(expression, GO));
}

/** C, C++, Rust, Swift and Objective-C. */
export function nativeEffects(expression: string): Effect[] {
  return effectsOrWorst(proveNative(expression));
}

// The pieces of which commands' grammars are made. Each is harmless under either evaluator and in any radix.
import { PSEUDO_REGISTER } from "./expression.ts";

/** Takes a command's arguments, trimmed and with single spaces, and says whether they are proven. */
export type Grammar = (args: string) => boolean;

const ARITHMETIC = /^(?:[\w .,:!()[\]+\-*/%&|^~<>?]|@(?!@))*$/;
const ADDRESS_HALVES = /(?<=[\da-f])`(?=[\da-f]{8}\b)/gi;
/** It has neither `-` nor `/`, so no part of it can be taken for a switch. */
const SWITCHLESS = /^[\w .:!()+*?@]*$/;

function withPlainNames(args: string): string {
  return args.replace(PSEUDO_REGISTER, "_").replace(ADDRESS_HALVES, "");
}

export const nothing: Grammar = (args) => args === "";

/** Numbers, names, patterns, ranges and any switch: for commands that have no switch with an effect. */
export const operands: Grammar = (args) => ARITHMETIC.test(withPlainNames(args)) && !/\+\+|--/.test(args);

export const switchless: Grammar = (args) => operands(args) && SWITCHLESS.test(withPlainNames(args));

export function matching(pattern: RegExp): Grammar {
  return (args) => pattern.test(args);
}

export function either(...grammars: Grammar[]): Grammar {
  return (args) => grammars.some((grammar) => grammar(args));
}

/** The engine prompts for a value that is missing. */
export function atLeast(words: number): Grammar {
  return (args) => args !== "" && args.split(" ").length >= words && operands(args);
}

/** Operands, and the switches that `pattern` matches whole. */
export function switches(pattern: string): Grammar {
  const known = new RegExp(`^(?:${pattern})$`);
  return (args) => args.split(" ").every((word) => known.test(word) || switchless(word));
}

/** Operands, then a string with nothing in it that ends it early or is expanded. */
export const operandsThenText: Grammar = (args) => {
  const before = /^([^"]+) "[\w .,:!?()[\]+\-*/%&|^~<>=#']+"$/.exec(args)?.[1];
  return before !== undefined && operands(before);
};

/** Without commas, the second of two words is a new value in quiet mode. */
export const registerNames = matching(/^(?:@?\w+(?::\d*[iu]?[bwdqf])?(?:, ?(?!$)|$))*$/);

export const registerAssignment: Grammar = (args) => {
  const value = /^(?:@?\w+|@?\$t1?\d) ?= ?([^,]+)$/.exec(args)?.[1];
  return value !== undefined && operands(value);
};

export const sourceLine = matching(/^`(?:\w+!)?\w[\w.-]*:\d+`$/);

const NAME = String.raw`[A-Za-z_]\w*`;
const QUALIFIED = `(?:\\w+!)?${NAME}(?:::${NAME})*`;
const CAST = String.raw`\(${QUALIFIED} ?\*+\) ?(?:0x[\da-fA-F]+|@\w+|${NAME})`;
const ROOT = [
  String.raw`@\$cur(?:session|process|thread|stack|frame)`,
  String.raw`Debugger\.Sessions`,
  // The rest of that namespace holds the settings, the file system and the command line.
  String.raw`(?![Dd][Ee][Bb][Uu][Gg][Gg][Ee][Rr]\b)${QUALIFIED}`,
  CAST,
  String.raw`\(\*?${CAST}\)`,
].join("|");
const STEP = String.raw`(?:\.|->)${NAME}|\[(?:\d+|0x[\da-fA-F]+)\]`;

/** A path of members and constant indexes. With no call and no `=`, `dx` only reads. */
export const memberPath = matching(
  new RegExp(String.raw`^(?:-(?:r\d?|g|v|n) )*[*&]?(?:${ROOT})(?:${STEP})*(?:, ?(?:[dxobs!]|su|\d+))?$`),
);

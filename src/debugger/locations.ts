import { RingsideError } from "../errors.ts";
import { parseAddress } from "./literals.ts";
import type { Location } from "./model.ts";

const MAX_LINE = 0x7fff_ffff;
/** A column after the line, as stack traces write it, is accepted and dropped. */
const FILE_LINE = /^(.*?[^:]):(\d+)(?::\d+)?$/s;
/** The `!` of `operator!` and `operator!=` parts no module from its symbol. */
const MODULE_SYMBOL = /^([^!:<>()]+)(?<!\boperator ?)!(.+)$/s;
/** Outside brackets, a backslash or a lone colon belongs to a path, never to a function's name. */
const PATH_MARK = /^[^[<]*(\\|(?<!:):(?!:))/;

function invalid(text: string, why: string): RingsideError {
  return new RingsideError("INVALID_ARGUMENT", `"${text}" is not a location: ${why}.`, {
    next: "Write file:line, function, module!symbol or 0xADDRESS.",
  });
}

export function parseLocation(given: string): Location {
  const text = given.trim();
  if (text === "") throw invalid(given, "it is empty");
  if (/\p{Cc}/u.test(text)) throw invalid(given, "it holds a control character");

  const [, file, digits] = FILE_LINE.exec(text) ?? [];
  if (file !== undefined) {
    const line = Number(digits);
    if (line < 1 || line > MAX_LINE) throw invalid(given, `lines count from 1 to ${MAX_LINE}`);
    return { kind: "line", file, line };
  }

  const [, module, symbol] = MODULE_SYMBOL.exec(text) ?? [];
  if (PATH_MARK.test(text)) throw invalid(given, "a file needs its line");
  if (module !== undefined && symbol !== undefined) return { kind: "function", name: symbol, module };
  if (/^\d+$/.test(text)) throw invalid(given, "a line needs its file, and an address starts with 0x");
  if (/^0x/i.test(text)) {
    const address = parseAddress(text);
    if (address === undefined) throw invalid(given, "an address has hexadecimal digits only");
    return { kind: "address", address };
  }
  if (/^!|(?<!\boperator ?)!$/.test(text)) throw invalid(given, "! stands between a module and a symbol");
  return { kind: "function", name: text };
}

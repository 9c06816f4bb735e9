// The text that goes to and comes from `dx`. Names come from PDBs and visualisers, so only plain ones get through:
// without brackets of their own, quotes, `=`, `--` or `;` they can neither call, assign nor start another command.
import { hex } from "../../../debugger/numbers.ts";

const MODULE_NAME = /^\w{1,256}$/;
const TYPE_NAME = /^[A-Za-z_](?:[\w:<>,*& ]|\[\d+\]|(?<=[<,])-(?=\d)){0,4000}$/;
const MEMBER_NAME = /^[\w[\] ]{1,256}$/;
const ROW = /^ {4}(?:\[\+0x[0-9a-f]+(?: \([ \d:]+\))?\] )?(\S.*)$/;
const SCALAR = /^(?:(?:unsigned|signed|char(?:\d+_t)?|wchar_t|short|int|long|__int\d+|float|double|bool|void) ?)+\*?$/;
const ENUMERATOR = /^\w+ \(-?\w+\)$/;

export const RAW_VIEW = "[<Raw View>]";
export const MORE = "[...]";

export interface Row {
  name: string;
  text?: string;
  type?: string;
}

export function objectAt(module: string, type: string, address: bigint): string | undefined {
  return MODULE_NAME.test(module) && TYPE_NAME.test(type) ? `(*(${module}!${type} *)${hex(address)})` : undefined;
}

export function memberOf(owner: string, name: string): string | undefined {
  return MEMBER_NAME.test(name) ? `${owner}.@"${name}"` : undefined;
}

export function mayHaveChildren({ text = "", type = "" }: Row): boolean {
  return type === "" ? text === "" : !SCALAR.test(type) && !ENUMERATOR.test(text) && !/^0x0(?: |$)/.test(text);
}

function parseRow(line: string): Row {
  const typeAt = line.endsWith("]") ? line.lastIndexOf(" [Type: ") : -1;
  const rest = typeAt < 0 ? line : line.slice(0, typeAt);
  const textAt = rest.indexOf(" : ");
  return {
    name: (textAt < 0 ? rest : rest.slice(0, textAt)).trim(),
    text: textAt < 0 ? undefined : rest.slice(textAt + 3).trim(),
    type: typeAt < 0 ? undefined : line.slice(typeAt + " [Type: ".length, -1),
  };
}

/** The value in the output of `dx -r0`, which begins by repeating the expression. */
export function textIn(output: string): string | undefined {
  return output.startsWith("(") ? parseRow(output.trim().replace(/\r?\n/g, "\\n")).text : undefined;
}

/** The children in the output of `dx -r1`. */
export function rowsIn(output: string): Row[] {
  if (!output.startsWith("(")) return [];
  return output.split("\n").flatMap((line) => {
    const row = ROW.exec(line.trimEnd())?.[1];
    return row ? [parseRow(row)] : [];
  });
}

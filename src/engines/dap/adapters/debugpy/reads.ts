// Only the program can tell what a name stands for, so reads.py evaluates each read there.
import { RingsideError } from "../../../../base/errors.ts";
import source from "./reads.py";

export const READS_MODULE = "_ringside_reads";
export const READS_SOURCE = source;

const BUILTINS = '__import__("builtins")';

/** JSON's strings are also Python's. Without the module in the program, its source goes with each read. */
export function checkedRead(expression: string, isInstalled: boolean): string {
  const read = isInstalled
    ? `__import__("${READS_MODULE}").read`
    : `(lambda scope: ${BUILTINS}.exec(${JSON.stringify(source)}, scope) or scope["read"])({})`;
  const text = `${isInstalled ? '__import__("_ringside_names").mangled' : ""}(${JSON.stringify(expression)})`;
  return `${read}(${text}, ${BUILTINS}.locals(), ${BUILTINS}.globals())`;
}

export function notARead(complaint: string): RingsideError | undefined {
  const detail = /^(?:\w+\.)?NotARead: (.*)/m.exec(complaint)?.[1];
  const next = "Written as (lambda: EXPRESSION)(), it has the effect execute and runs unchecked.";
  return detail ? new RingsideError("NOT_A_READ", "The expression is more than a read:", { detail, next }) : undefined;
}

// The guard for gdb's commands.
import { commandGuard, EXPRESSION } from "../../../debugger/guards/command-table.ts";

const COUNT = String.raw`(?: \d+)?`;
const NAME = String.raw`[A-Za-z_][\w:]*`;
const PLACE = String.raw`(?:[\w/][\w./+-]*:\d+|\d+|${NAME}|\*0x[\da-fA-F]+)`;
const FORMAT = String.raw`(?: ?/\d*[xduotacfsizrbhwg]{0,3})?`;
const BACKTRACE = String.raw`(?:bt|backtrace|where)(?: -?full)?(?: -?\d+)?`;
const INFO = "(?:info|i)";

export const gdbCommandEffects = commandGuard([
  [String.raw`(?:thread apply (?:all|\d+) )?${BACKTRACE}|(?:up|down|frame|f|thread)${COUNT}`],
  [
    `${INFO} (?:args|locals|frame|threads|inferiors|program|source|sharedlibrary|files|auxv|signals|breakpoints|break|b|watchpoints|display|record|all-registers|proc(?: mappings| status)?)`,
  ],
  [String.raw`${INFO} (?:registers|r)(?: \$?[a-z]\w*)*`],
  [`${INFO} (?:address|line|scope|functions|variables|types) ${NAME}`],
  [String.raw`(?:help|apropos|show)(?: [a-z][\w-]*)*`],
  // No file by name: source is read only under the permitted folders.
  [String.raw`(?:list|l)(?: \d+(?:, ?\d+)?)?`],
  [`(?:ptype(?: ?/o)?|whatis) (?:struct|union|enum|class) ${NAME}`],
  [`(?:(?:print|p|output|x)${FORMAT}|ptype(?: ?/o)?|whatis|${INFO} symbol) ${EXPRESSION}`],
  [`disassemble(?: /[rb])?(?: ${EXPRESSION})?`],
  [`call ${EXPRESSION}`, "execute"],
  [`set (?:var|variable) ${EXPRESSION}`, "write"],
  [`(?:continue|c|next|n|step|s|stepi|si|nexti|ni|reverse-(?:continue|next|step|stepi|nexti))${COUNT}`, "control"],
  ["finish|reverse-finish|interrupt|record(?: full| stop)?", "control"],
  [`(?:until|advance) ${PLACE}`, "control", "breakpoint"],
  [`(?:break|b|tbreak|hbreak) ${PLACE}(?: if ${EXPRESSION})?`, "breakpoint"],
  [`(?:watch|rwatch|awatch)(?: -l| -location)? ${EXPRESSION}`, "breakpoint"],
  [String.raw`(?:delete|enable|disable)(?: \d+)*|catch (?:throw|catch)`, "breakpoint"],
  ["kill", "write"],
  ["run|start", "spawn", "control", "write"],
]);

// The guard for LLDB's commands. Options are listed one by one, as harmless commands have some that write files.
import { commandGuard, EXPRESSION } from "./command-table.ts";

const NUMBER = String.raw`(?:0x[\da-fA-F]+|\d+)`;
const NAME = String.raw`\w[\w.:+~-]*`;
const FILE = String.raw`[\w/][\w./+-]*`;
const IDS = String.raw`(?: \d+(?:\.\d+)?)*`;
const FORMAT = String.raw`(?:/\d*[xduotacfsibhwg]{0,2})?`;
/** LLDB evaluates an address as an expression, so only the plainest are taken. */
const ADDRESS = String.raw`(?:${NUMBER}|[$&]?(?!new\b|delete\b|throw\b)[A-Za-z_]\w*)(?:[-+]${NUMBER})?`;
const VARIABLE = String.raw`[*&]?[A-Za-z_](?:\w|\.|::|->|\[\d+(?:-\d+)?\])*`;
const options = (...each: string[]) => `(?: (?:${each.join("|")}))*`;
const DISPLAY = ["-[TLRFA]", String.raw`-[DPZ] \d+`, "(?:-f|--format) [a-zA-Z]+"];

export const lldbCommandEffects = commandGuard([
  [String.raw`bt(?: all| \d+)?|thread backtrace${options("all", String.raw`(?:-[cs] |--count )?\d+`)}`],
  [String.raw`(?:up|down|f)(?: \d+)?|(?:frame|thread) select \d+|frame info|thread (?:list|info)`],
  [`(?:frame variable|target variable|v|var)${options(...DISPLAY, "-[algsc]", VARIABLE)}`],
  ["process status|target list|platform status|version|(?:breakpoint|br|watchpoint) list(?: -[bfv])?|b"],
  [`(?:help|apropos|settings show|type lookup)(?: ${NAME})*`],
  [`register read${options("-a", "--all", "-f [a-zA-Z]+", String.raw`\$?\w+`)}`],
  [`(?:memory read|x)${FORMAT}${options(`(?:-[cs]|--count|--size) ${NUMBER}`, "(?:-f|--format) [a-zA-Z]+", ADDRESS)}`],
  [`memory region (?:--all|${ADDRESS})`],
  [
    `(?:disassemble|di|dis)${options("-[fpbm]", `(?:-c|--count) ${NUMBER}`, `(?:-n|--name) ${NAME}`, `-[sea] ${ADDRESS}`)}`,
  ],
  [`(?:image|target modules) list${options("-[bfhou]", NAME)}`],
  [
    `(?:image|target modules) lookup${options("-[vrA]", `(?:-[nstF]|--name|--symbol|--type) ${NAME}`, `(?:-a|--address) ${ADDRESS}`)}`,
  ],
  // No file by name: source is read only under the permitted folders.
  [`source info|source list${options(String.raw`-[lc] \d+`)}|(?:l|list)(?: \\d+)?`],
  [`(?:p|print)${FORMAT} ${EXPRESSION}`],
  [`(?:expression|expr)(?:${options(...DISPLAY)} --)? ${EXPRESSION}`],
  [`(?:po|call) ${EXPRESSION}`, "execute"],
  ["c|continue|n|next|s|step|si|stepi|ni|nexti|finish|process (?:continue|interrupt)", "control"],
  ["thread (?:step-(?:in|over|out|inst|inst-over)|continue)", "control"],
  [`(?:b|tbreak) (?:${FILE}:\\d+|${NAME})`, "breakpoint"],
  [
    `(?:breakpoint|br) set${options(`(?:-n|--name) ${NAME}`, `(?:-f|--file) ${FILE}`, `(?:-[lia]|--line|--address) ${NUMBER}`)}`,
    "breakpoint",
  ],
  [`(?:breakpoint|br|watchpoint) (?:delete|enable|disable)(?: -f)?${IDS}`, "breakpoint"],
  [`watchpoint set variable(?: -w (?:read|write|read_write|modify))? ${VARIABLE}`, "breakpoint"],
  [String.raw`register write \w+ ${NUMBER}|memory write(?: -s \d)? ${ADDRESS}(?: ${NUMBER})+`, "write"],
  ["process kill|kill", "write"],
  ["run|r|process launch", "spawn", "control", "write"],
]);

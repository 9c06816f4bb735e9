// The report that a sanitizer prints before it ends the program.
import { fileName } from "../base/strings.ts";
import type { Crash, Frame } from "./model.ts";

const HEADING = /^(?:==\d+==)?(?:ERROR|WARNING): (\w+Sanitizer): (.+)$|^(\S.*?:\d+)(?::\d+)?: runtime error: (.+)$/gm;
const STACK_ROW = /^ +#\d+ (?:0x[\da-f]+ +(?:in )?)?(.*)$/;
const ACCESS = /^ *((?:atomic )?(?:read|write) of size \d+)/im;
const POSITION = /^(?:0x[\da-f]+|Address 0x[\da-f]+) is (located .+?)(?: \[0x.*| in frame)?$/m;
const VARIABLE = /^ +\[\d+, \d+\) ('.+'.*?) <== Memory access at offset \d+ (.+) this variable/m;
/** By the line that comes before a stack. */
const STACKS = {
  "freed at": /^freed by thread/,
  "allocated at": /^(?:previously )?allocated by thread|^ *Location is heap block/,
  "other access at": /^ *Previous .* of size/,
  "created at": /^ *Uninitialized value was created/,
};
const OWN_RUNTIME = /^_*(?:asan|tsan|msan|ubsan|hwasan|lsan|sanitizer|interceptor)(?:_|::)/;
const OWN_FILE = /libsanitizer|compiler-rt|\blib[atm]san\.|\blibubsan\.|clang_rt\./;
const LIBRARY = /^(?:_start|__libc_start\w*|std::|__gnu_cxx::|testing::)|\/usr\/include\/|\blibc\.so/;
const CALLERS_SHOWN = 4;

export function isSanitizerFrame({ function: name = "", module = "", source }: Frame): boolean {
  return OWN_RUNTIME.test(name) || OWN_FILE.test(`${module} ${source?.file}`);
}

/** Of the last report in the output. */
export function sanitizerCrash(output: string): Crash | undefined {
  const heading = [...output.matchAll(HEADING)].at(-1);
  if (!heading) return undefined;
  const [, tool = "UndefinedBehaviorSanitizer", headline = "", , undefinedBehaviour] = heading;
  if (undefinedBehaviour) return { code: tool, summary: undefinedBehaviour, details: [] };
  const report = output.slice(heading.index);
  const kind = headline.replace(/:? (?:on|at) (?:unknown )?(?:address|pc|0x).*| \(pid=\d+\)/, "");
  const address = /\bon (?:unknown )?(?:address )?(0x[\da-f]+)/.exec(headline)?.[1];
  const variable = VARIABLE.exec(report);
  const position = variable ? `${variable[2]} ${variable[1]}` : POSITION.exec(report)?.[1];
  const lines = report.split("\n");
  const stacks = Object.entries(STACKS).map(([label, start]) => {
    const at = lines.findIndex((line) => start.test(line));
    return { label, value: at < 0 ? "" : callers(lines.slice(at + 1)) };
  });
  return {
    code: tool,
    summary: [kind, ACCESS.exec(report)?.[1]].filter(Boolean).join(", ") + (address ? ` at ${address}` : ""),
    details: [{ label: "address", value: position ?? "" }, ...stacks].filter(({ value }) => value),
  };
}

/** The program's own frames of the stack with which these lines begin. */
function callers(lines: string[]): string {
  const end = lines.findIndex((line) => !STACK_ROW.test(line));
  const rows = lines.slice(0, end < 0 ? undefined : end).map((line) => STACK_ROW.exec(line)?.[1] ?? "");
  const own = rows.filter((row, at) => at > 0 && ![OWN_RUNTIME, OWN_FILE, LIBRARY].some((name) => name.test(row)));
  const shown = (own.length > 0 ? own : rows).map((row) =>
    row
      .replace(/ \(BuildId: \w+\)$/, "")
      .replace(/(:\d+)(?::\d+)?(?: \(\S+\))?$/, "$1")
      .replace(/(?<=[ (])(?:[A-Z]:|\.*)[\\/].*$/, fileName),
  );
  return [...shown.slice(0, CALLERS_SHOWN), ...(shown.length > CALLERS_SHOWN ? ["..."] : [])].join(" < ");
}

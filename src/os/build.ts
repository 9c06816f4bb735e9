// Runs a project's own build tool.
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { type CallContext, settlesWithin, withDeadline } from "../base/async.ts";
import { messageOf, RingsideError } from "../base/errors.ts";
import { clipped } from "../base/strings.ts";
import { SupervisedProcess } from "./watchdog/supervised-process.ts";

const MAX_PRINTED = 64 * 2 ** 20;
const ERRORS_SHOWN = 3000;
const FIRST_ERROR = /^(?:.{0,300}?[:-] )?(?:fatal )?error(?:\[\w+\]| \w+)?:/m;
const LAST_OUTPUT_MS = 1000;

export interface BuildCommand {
  command: string;
  args: string[];
  cwd: string | undefined;
  env: Record<string, string>;
  /** `command` is a shell's whole command line. */
  shell?: boolean;
}

/** Returns its standard output. `what` names it in an error, in our own words. No process of it outlives the call. */
export async function runBuild(what: string, { command, args, ...options }: BuildCommand, call: CallContext) {
  const build = new SupervisedProcess(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const)
    build.child[name]?.setEncoding("utf8").on("data", (text: string) => {
      if (printed[name].length < MAX_PRINTED) printed[name] += text;
    });
  const closed = once(build.child, "close").catch(() => {});
  const overdue = () => new RingsideError("TIMEOUT", `${what} did not finish.`, { next: "Run it in a shell first." });
  const code = await withDeadline(call, build.ended, overdue).finally(() => build.end());
  await settlesWithin(LAST_OUTPUT_MS, closed);
  if (code === 0) return printed.stdout;
  if (typeof code !== "number")
    throw new RingsideError("LAUNCH_FAILED", `${what} could not be started.`, {
      detail: messageOf(code),
      next: "Check that its program is on the server's PATH, and that its folder exists.",
    });
  // Lines of JSON are meant for tools.
  const messages = stripVTControlCharacters(`${printed.stdout.replace(/^\{".*\n/gm, "")}${printed.stderr}`);
  // Warnings may fill pages on both sides of it.
  const first = messages.search(FIRST_ERROR);
  throw new RingsideError("LAUNCH_FAILED", `${what} failed with exit code ${code}.`, {
    detail: (first < 0 ? messages.slice(-ERRORS_SHOWN) : clipped(messages.slice(first), ERRORS_SHOWN)).trim(),
    next: "Correct the error shown, and launch again.",
  });
}

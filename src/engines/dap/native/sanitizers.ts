import { holdsName } from "../../../formats/identify.ts";
import { inheritedEnvironment } from "../../../os/run.ts";
import type { LaunchRequest } from "../../../target/requests.ts";

const ENTRY_POINTS = ["__asan_init", "__tsan_init", "__msan_init", "__ubsan_handle_"];
/** The names of what a program imports and exports come first in its file. */
const SEARCHED = 16 * 2 ** 20;
/** The search for leaks fails under any debugger, and would make a correct program exit with 1. */
const OPTIONS = {
  ASAN_OPTIONS: "abort_on_error=1:detect_leaks=0",
  MSAN_OPTIONS: "abort_on_error=1",
  TSAN_OPTIONS: "abort_on_error=1:halt_on_error=1",
  UBSAN_OPTIONS: "abort_on_error=1:halt_on_error=1",
};

/** The launch's variables, with those that make a sanitizer abort after its report. The user's own options win. */
export async function withSanitizerOptions({ program, env }: LaunchRequest): Promise<LaunchRequest["env"]> {
  if (!(await holdsName(program, ENTRY_POINTS, SEARCHED))) return env;
  const given = { ...inheritedEnvironment(), ...env };
  const merged = Object.entries(OPTIONS).map(([name, ours]) => [name, [ours, given[name]].filter(Boolean).join(":")]);
  return { ...env, ...Object.fromEntries(merged) };
}

// The programs that ctest would run.
import * as z from "zod";
import type { CallContext } from "../base/async.ts";
import { invalid } from "../base/errors.ts";
import { identify, isCompiled } from "../formats/identify.ts";
import { runBuild } from "../os/build.ts";
import type { LaunchRequest } from "../target/requests.ts";

const Listing = z.object({
  tests: z.array(
    z.object({
      name: z.string(),
      command: z.array(z.string()).default([]),
      properties: z.array(z.object({ name: z.string(), value: z.unknown() })).default([]),
    }),
  ),
});
const Variables = z.array(z.string()).catch([]);
const FILTER = "--gtest_filter=";
/** Windows takes 32,767 characters in a command line. */
const MAX_FILTER = 16_000;

type TestProgram = Required<Pick<LaunchRequest, "testProgram" | "program" | "args" | "cwd" | "env">>;

export async function ctestTests({ program: command, args, cwd, env }: LaunchRequest, call: CallContext) {
  const printed = await runBuild("ctest", { command, args: [...args, "--show-only=json-v1"], cwd, env }, call);
  const start = printed.search(/^\{/m);
  if (start < 0) throw invalid("With these arguments ctest lists no tests.", "Give only those that choose tests.");
  const programs: TestProgram[] = [];
  const leftOut: string[] = [];
  for (const { name, command: words, properties } of Listing.parse(JSON.parse(printed.slice(start))).tests) {
    const property = (wanted: string) => properties.find((one) => one.name === wanted)?.value;
    if (property("DISABLED")) continue;
    const [program = "", ...rest] = words;
    const why = property("WILL_FAIL") ? "it is meant to fail" : await whyNotRun(program);
    if (why) {
      leftOut.push(`${name}: ${why}`);
      continue;
    }
    const pairs = Variables.parse(property("ENVIRONMENT")).map((pair) => pair.split(/=(.*)/s, 2));
    const folder = z.string().optional().parse(property("WORKING_DIRECTORY")) ?? cwd;
    add(programs, { testProgram: name, program, args: rest, cwd: folder, env: Object.fromEntries(pairs) });
  }
  return { programs, leftOut };
}

async function whyNotRun(program: string): Promise<string | undefined> {
  const file = await identify(program).catch(() => undefined);
  if (!file) return "it has not been built";
  return isCompiled(file.format) ? undefined : "it is a script";
}

/** CMake makes a test of each GoogleTest case. Those of one program are run together, as each start takes a second. */
function add(programs: TestProgram[], test: TestProgram): void {
  const last = programs.at(-1);
  const [filter = "", earlier = ""] = [test.args[0], last?.args[0]];
  const rest = ({ program, args, cwd, env }: TestProgram) => JSON.stringify([program, args.slice(1), cwd, env]);
  const isPlain = (word: string) => word.startsWith(FILTER) && !word.includes("-", FILTER.length);
  if (last && isPlain(filter) && isPlain(earlier) && earlier.length < MAX_FILTER && rest(last) === rest(test)) {
    last.args[0] = `${earlier}:${filter.slice(FILTER.length)}`;
    last.testProgram = test.program;
  } else programs.push(test);
}

// What cargo builds, and where it puts it.
import { dirname } from "node:path";
import * as z from "zod";
import type { CallContext } from "../base/async.ts";
import { invalid } from "../base/errors.ts";
import { type BuildCommand, runBuild } from "../os/build.ts";
import type { LaunchRequest } from "../target/requests.ts";

const Artifact = z.object({
  executable: z.string(),
  manifest_path: z.string(),
  target: z.object({ name: z.string(), kind: z.array(z.string()), doctest: z.boolean().optional() }),
  profile: z.object({ test: z.boolean() }),
});
export type Artifact = z.output<typeof Artifact>;

const TAKES_VALUE =
  /^(?:-[pFjZC]|--(?:package|exclude|bin|example|test|bench|features|target|target-dir|profile|jobs|manifest-path|lockfile-path|color|config))$/;
const SELECTS_TARGETS = /^--(?:lib|bins?|examples?|tests?|bench(?:es)?|all-targets)(?:=|$)/;
const KINDS = ["bin", "test", "example", "bench"];

/** Builds, and returns the executables in the order in which cargo would run their tests. */
export async function cargoArtifacts(build: BuildCommand, call: CallContext): Promise<Artifact[]> {
  const args = [...build.args, "--message-format=json-render-diagnostics"];
  const lines = (await runBuild("cargo", { ...build, args }, call)).split("\n");
  const key = ({ manifest_path, target }: Artifact) =>
    [dirname(manifest_path), KINDS.indexOf(target.kind[0] ?? "") + 1, target.name].join("\0");
  return lines
    .filter((line) => line.startsWith('{"reason":"compiler-artifact"'))
    .flatMap((line) => Artifact.safeParse(JSON.parse(line)).data ?? [])
    .sort((a, b) => (key(a) < key(b) ? -1 : 1));
}

/** Parts the words of `cargo test` into cargo's own and those for each test program. */
export function splitCargoTest(words: string[]): { own: string[]; passed: string[] } {
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  const [own, bare]: [string[], string[]] = [[], []];
  for (const [at, word] of words.slice(0, end).entries())
    (/^[-+]/.test(word) || TAKES_VALUE.test(words[at - 1] ?? "") ? own : bare).push(word);
  const [verb, ...filters] = bare;
  if ((verb !== "test" && verb !== "t") || own.includes("--doc"))
    throw invalid(
      "Of cargo's commands, debug_test runs `cargo test`, without its doctests.",
      "Give it as in `cargo test -p crate name`.",
    );
  const toolchain = own[0]?.startsWith("+") ? own.splice(0, 1) : [];
  return {
    own: [...toolchain, "test", "--no-run", ...own.filter((word) => word !== "--no-run")],
    passed: [...filters, ...words.slice(end + 1)],
  };
}

export async function cargoTests(request: LaunchRequest, call: CallContext) {
  const { own, passed } = splitCargoTest(request.args);
  // A project's profile may leave out the variables.
  const env = { CARGO_PROFILE_TEST_DEBUG: "true", ...request.env };
  const built = await cargoArtifacts({ command: request.program, args: own, cwd: request.cwd, env }, call);
  const tests = built.filter(({ profile }) => profile.test);
  const hasDoctests = tests.some(({ target }) => target.doctest) && !own.some((word) => SELECTS_TARGETS.test(word));
  return {
    programs: tests.map(({ executable, manifest_path, target }) => ({
      testProgram: `${target.kind[0]} ${target.name}`,
      program: executable,
      args: passed,
      cwd: dirname(manifest_path),
      env: { CARGO_MANIFEST_DIR: dirname(manifest_path) },
    })),
    leftOut: hasDoctests ? ["any doctests, for which cargo keeps no program"] : [],
  };
}

// What a configuration has built before each launch: its preLaunchTask, and CodeLLDB's cargo.
import * as z from "zod";
import { RingsideError } from "../base/errors.ts";
import { type BuildCommand, runBuild } from "../os/build.ts";
import { type Artifact, cargoArtifacts } from "../runners/cargo.ts";
import { word, words } from "../target/launch-type.ts";
import type { LaunchRequest } from "../target/requests.ts";
import type { Configuration } from "./configuration.ts";
import { preLaunchCommands } from "./tasks.ts";

const Cargo = z.preprocess(
  (value) => (Array.isArray(value) ? { args: value } : value),
  z.object({
    args: words,
    cwd: word.optional(),
    env: z.record(word, word).default({}),
    filter: z.object({ name: word.optional(), kind: word.optional() }).default({}),
  }),
);

export interface Build {
  /** For the person who is asked. */
  commands: BuildCommand[];
  prepare: NonNullable<LaunchRequest["prepare"]>;
}

/** Whether the program is whatever cargo builds. */
export function isCargos(configuration: Configuration): boolean {
  const program = configuration.peek("program");
  return configuration.has("cargo") && (program === undefined || /^\$\{cargo:program\}$/.test(String(program)));
}

/** Without `mayRun`, a program that is there already is launched as it is. */
export function buildOf(configuration: Configuration, needsCargo: boolean, mayRun: boolean): Build | undefined {
  if (!mayRun && !needsCargo) {
    if (configuration.raw("preLaunchTask") !== undefined)
      configuration.remark("preLaunchTask: the task is not run, as it needs the effect host and a person's yes");
    return undefined;
  }
  const tasks = preLaunchCommands(configuration);
  const { args, filter, cwd = ".", env } = configuration.essential("cargo", Cargo) ?? { filter: {}, env: {} };
  const cargo = args && { command: "cargo", args: withoutRunning(args), cwd: configuration.resolve(cwd), env };
  const commands = [...tasks, ...(cargo ? [cargo] : [])];
  if (commands.length === 0) return undefined;
  configuration.count(["host"]);
  return {
    commands,
    async prepare(request, call) {
      for (const task of tasks) await runBuild("The preLaunchTask", task, call);
      const built = cargo ? await cargoArtifacts(cargo, call) : [];
      if (!cargo || !needsCargo) return { requests: [request] };
      const isTest = cargo.args.includes("--no-run");
      const { executable } = chosen(
        built.filter(({ profile }) => profile.test === isTest),
        filter,
      );
      // A test program would hold a panic's message back.
      const own = { ...(isTest && { RUST_TEST_NOCAPTURE: "1" }), ...request.env };
      const passed = args.includes("--") ? args.slice(args.indexOf("--") + 1) : [];
      return { requests: [{ ...request, program: executable, args: [...passed, ...request.args], env: own }] };
    },
  };
}

/** Newer configurations say `run` or `test`, and leave it to the debugger to build instead. */
function withoutRunning(args: string[]): string[] {
  const [verb = "", ...rest] = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (verb === "test" || verb === "bench") return [verb, "--no-run", ...rest.filter((one) => one !== "--no-run")];
  return [verb === "run" ? "build" : verb, ...rest];
}

function chosen(built: Artifact[], { name, kind }: { name?: string; kind?: string }): Artifact {
  // A library's name has underscores where its package's has dashes.
  const isNamed = ({ target }: Artifact) =>
    target.name.replaceAll("-", "_") === (name ?? target.name).replaceAll("-", "_");
  const [only, other] = built.filter((one) => isNamed(one) && (kind === undefined || one.target.kind.includes(kind)));
  if (only && !other) return only;
  throw new RingsideError(
    "LAUNCH_FAILED",
    `cargo built ${only ? "several programs" : "no program"} for this configuration.`,
    {
      detail: built.map(({ target }) => `name ${target.name}, kind ${target.kind.join(", ")}`).join("\n") || undefined,
      next: "Name one in cargo's filter.",
    },
  );
}

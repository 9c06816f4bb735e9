// pytest and unittest: how they are started, and what failures.py found.
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { invalid } from "../../../../base/errors.ts";
import { findPrograms } from "../../../../os/find-program.ts";
import type { Stop } from "../../../../target/model.ts";
import { isTestRun, type LaunchRequest, NO_RUNNER } from "../../../../target/requests.ts";
import type { Parts } from "../../client/adapter.ts";
import type { Stopped } from "../../protocol/messages.ts";
import { ask } from "./ask.ts";

export const FAILURES_MODULE = "_ringside_failures";
const SCRIPT = /\.py$/i;
const DEPTH = 2000;
const Failure = z
  .object({
    code: z.string(),
    message: z.string(),
    details: z.array(z.object({ label: z.string(), value: z.string() })),
    function: z.string(),
    line: z.number(),
  })
  .nullable();

declare module "../../protocol/messages.ts" {
  interface Events {
    "ringside/runnerBegan": object;
  }
}

/** The same run, as the launch of a module, or of a script that runs unittest as Django's manage.py does. */
export function asModule(request: LaunchRequest): LaunchRequest {
  const { program, args, cwd = "." } = request;
  const name = basename(program).replace(/\.exe$/i, "");
  const path = basename(program) === program ? undefined : resolve(cwd, program);
  const launch = (control: string, rest: string[], options: LaunchRequest["options"]): LaunchRequest => ({
    ...request,
    form: "module",
    program: control,
    args: control === "pytest" ? ["-p", FAILURES_MODULE, ...rest] : rest,
    options,
  });
  const script = (file: string, rest: string[], options: LaunchRequest["options"]): LaunchRequest => ({
    ...request,
    form: "program",
    program: resolve(cwd, file),
    args: rest,
    options,
  });
  if (SCRIPT.test(name)) return script(program, args, {});
  if (/test/i.test(name)) {
    const [python] = path ? ["python", "python3"].flatMap((word) => findPrograms(join(dirname(path), word))) : [];
    return launch(name === "unittest" ? name : "pytest", args, { python });
  }
  const at = args.findIndex((arg) => arg === "-m" || SCRIPT.test(arg));
  const [first = "", control] = at < 0 ? [] : args.slice(at);
  // A plain `python` means the project's, as it does in a shell with the environment activated.
  const python = path ?? (/^python3?$/i.test(name) ? undefined : program);
  if (SCRIPT.test(first)) return script(first, args.slice(at + 1), { python, pythonArgs: args.slice(0, at) });
  if (control !== "pytest" && control !== "unittest")
    throw invalid(
      "Python's tests run through pytest or unittest.",
      "Give `pytest`, `python -m unittest`, or a script that runs unittest. debug_launch runs any other program.",
    );
  return launch(control, args.slice(at + 2), { python, pythonArgs: args.slice(0, at) });
}

export async function testFailure(parts: Parts, { reason }: Stopped, thread: number): Promise<Stop | undefined> {
  if (reason !== "exception" || !isTestRun(parts.request)) return undefined;
  const frames = await parts.frames.raw(thread, DEPTH);
  if (frames.length === 0) return undefined;
  const failure = await ask(parts, thread, ["failures", "current"], Failure);
  if (!failure) return undefined;
  const { code, message, details } = failure;
  const frame = frames.findIndex(({ name, line }) => line === failure.line && name.startsWith(failure.function));
  const crash = { code, summary: message ? `${code}: ${message}` : code, details };
  return { reason: "test failure", thread, frame: frame < 0 ? undefined : frame, crash };
}

export async function runningTest(parts: Parts, paused: number): Promise<Pick<Stop, "test" | "thread"> | undefined> {
  const test = isTestRun(parts.request) && (await ask(parts, paused, ["failures", "running"], z.string().nullable()));
  if (!test) return undefined;
  return { test, thread: (await parts.frames.threads()).find(({ name }) => name === "MainThread")?.id ?? paused };
}

/** A script may turn out to run neither runner. */
export function noteUnknownRunner({ request, spec, connection, transport }: Parts): void {
  let hasBegun = !isTestRun(request) || spec.verb !== "launch";
  connection.on("ringside/runnerBegan", () => {
    hasBegun = true;
  });
  connection.on("exited", () => hasBegun || transport.output({ stream: "log", text: NO_RUNNER }));
}

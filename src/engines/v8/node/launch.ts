import { basename, dirname } from "node:path";
import { backgroundContext, withDeadline } from "../../../base/async.ts";
import { RingsideError } from "../../../base/errors.ts";
import { existing } from "../../../os/files.ts";
import { createScratch } from "../../../os/scratch.ts";
import type { OpenContext } from "../../../target/descriptor.ts";
import { type LaunchRequest, NO_RUNNER } from "../../../target/requests.ts";
import type { Target } from "../../../target/target.ts";
import { isLibrary } from "../scripts.ts";
import type { V8Settings } from "../settings.ts";
import { connectInspector } from "../socket.ts";
import { nodeOrigin } from "../source-map.ts";
import type { IsolateParts } from "../target.ts";
import { commandTarget } from "./command.ts";
import { TEST_VARIABLE } from "./names.ts";
import { compiledProgram } from "./out-files.ts";
import { nodeTarget } from "./process.ts";
import { type Announcement, Program } from "./program.ts";
import { invocationOf, LOADER, type NodeOptions, withProjectPrograms } from "./runtime.ts";

const CHILD_MS = 30_000;

/** A script is itself the session. A command is a session that holds one for each Node process that it starts. */
export async function launchNode(
  request: LaunchRequest,
  context: OpenContext,
  settings: V8Settings["node"],
): Promise<Target> {
  const { listener, call } = context;
  const { program: subject } = request;
  const tests = request.form === "test" ? { hasBegun: false } : undefined;
  const isFile = request.form === "program" && subject !== "";
  const follows = request.followChildren ?? true;
  const cwd = request.cwd ?? (isFile ? dirname(subject) : process.cwd());
  if (isFile) existing(subject, "program");
  existing(cwd, "folder");
  const folders = [cwd, ...(isFile ? [dirname(subject)] : [])];
  const origin = nodeOrigin(cwd, request.options, settings);
  const { outFiles, runtimeExecutable, runtimeArgs }: NodeOptions = request.options;
  // A loader, or another runtime, takes the source itself.
  const isPlain = isFile && (runtimeExecutable ?? "node") === "node" && !LOADER.test(runtimeArgs?.join(" ") ?? "");
  const compiled = isPlain && outFiles ? await compiledProgram(subject, outFiles, origin) : undefined;
  const invocation = await invocationOf({ ...request, program: compiled ?? subject }, settings?.nodePath);
  const env = {
    ...(invocation.shell ? withProjectPrograms(cwd, request.env) : request.env),
    ...(tests && { [TEST_VARIABLE]: "1" }),
  };
  let stopsAtEntry = request.stopOnEntry;

  const open = async (
    { pid, url, script, commandLine }: Announcement,
    own: Pick<IsolateParts, "listener" | "release">,
    exitCode?: Promise<number>,
  ) => {
    const channel = await connectInspector(url, backgroundContext(CHILD_MS), true);
    const description = `node ${basename(script ?? "")}, pid ${pid}`;
    const info = {
      origin: "launched",
      description,
      commandLine: String(commandLine),
      folders,
      isPackage: isLibrary(script ?? ""),
    } as const;
    const target = await nodeTarget({ ...own, channel, info, origin, tests }, { workers: follows, exitCode });
    target.control.holdAtEntry();
    target.capabilities.stdin = program;
    target.control.stopsAtEntry = stopsAtEntry;
    target.control.entryIsLibrary = isFile && isLibrary(subject);
    return target;
  };
  const adopt = (child: Announcement) => void listener.child((own) => open(child, { listener: own }));
  const folder = await createScratch();
  let program: Program | undefined;
  const start = (announced: (process: Announcement) => void) => {
    program = new Program({
      ...invocation,
      follows,
      cwd,
      env,
      folder,
      encoding: context.encoding,
      output: listener.output,
      announced,
      lastWords: () => (tests && !tests.hasBegun ? NO_RUNNER : undefined),
    });
    return program;
  };
  if (invocation.shell)
    return commandTarget({ description: invocation.command, folders }, listener, () => start(adopt));

  let announced: (process: Announcement) => void = adopt;
  const first = new Promise<Announcement>((resolve) => {
    announced = resolve;
  });
  const started = start((process) => announced(process));
  try {
    const overdue = () => new RingsideError("LAUNCH_FAILED", "Node did not open its inspector.");
    const root = await withDeadline(call, Promise.race([first, started.exitCode]), overdue);
    if (typeof root === "number")
      throw new RingsideError("LAUNCH_FAILED", `Node ended with code ${root} as it started.`);
    announced = adopt;
    const target = await open(
      root,
      { listener, release: (disposition) => started.close(disposition) },
      started.exitCode,
    );
    stopsAtEntry = false;
    if (request.stopOnEntry) await target.control.runToStop(call);
    return target;
  } catch (error) {
    await started.close("terminate");
    throw error;
  }
}

import { symlink } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import * as z from "zod";
import type { CallContext } from "../../../../base/async.ts";
import { type Endpoint, type TcpAddress, tcpAddress } from "../../../../base/endpoint.ts";
import { invalid, RingsideError, unsupported } from "../../../../base/errors.ts";
import { existing } from "../../../../os/files.ts";
import { isRunning } from "../../../../os/processes.ts";
import { createScratch } from "../../../../os/scratch.ts";
import type { AttachRequest, LaunchRequest, OpenRequest } from "../../../../target/requests.ts";
import type { LaunchSpec } from "../../client/transport.ts";
import { findCallingGdb } from "../../find-gdb.ts";
import adapterMain from "./adapter_main.py";
import { findPythons, lend, type Pythons } from "./find.ts";
import { asModule } from "./tests.ts";

const PRESENTATION = { variablePresentation: { all: "inline", special: "hide" }, showReturnValue: false };
const LISTEN = "Start the program with `python -m debugpy --listen PORT`, and attach to that endpoint.";
const Words = z.union([z.string().transform((word) => [word]), z.array(z.string())]).default([]);
const Child = z.object({ connect: z.object({ port: z.number() }) });

interface Settings {
  pythonPath?: string;
  gdbPath?: string;
}

export async function launchSpec(request: OpenRequest, settings: Settings, call: CallContext): Promise<LaunchSpec> {
  if (request.kind === "launch")
    return launch(request.form === "test" ? asModule(request) : request, settings.pythonPath, call);
  if (request.kind === "attach") return attach(request, settings, call);
  throw unsupported("debugpy opens no core files.", "Use the engine lldb-dap or gdb.");
}

/** A child is reached through the parent's adapter, never at a host that the program names. */
export function childLaunchSpec(configuration: Record<string, unknown>, parent: LaunchSpec): LaunchSpec {
  const address = parent.address ?? { host: "127.0.0.1", port: Child.parse(configuration).connect.port };
  return { address, verb: "attach", arguments: { ...configuration, stopOnEntry: false } };
}

async function launch(request: LaunchRequest, configured: string | undefined, call: CallContext): Promise<LaunchSpec> {
  const { form, program, args, env, stopOnEntry, followChildren } = request;
  if (form !== "program" && form !== "module")
    throw unsupported("debugpy launches a file or a module.", "Give program or module.");
  const cwd = request.cwd ?? (form === "program" ? dirname(program) : process.cwd());
  const folders = form === "program" ? [dirname(program), cwd] : [cwd];
  if (form === "program") existing(program, "program");
  existing(cwd, "folder");
  const { python, pythonPath, pythonArgs, ...options } = request.options;
  const [named = configured, ...flags] = Words.parse(python ?? pythonPath);
  const pythons = await findPythons(named, folders, call);
  const { debugpy, scratch } = await lend(pythons);
  // Windows would write a pipe in its ANSI code page.
  const setsEncoding = process.platform === "win32" && env.PYTHONIOENCODING === undefined;
  return {
    start: startOf({ ...pythons, debugpy }),
    scratch,
    libraryFolders: pythons.libraries,
    encoding: setsEncoding ? "utf-8" : undefined,
    verb: "launch",
    arguments: {
      ...(form === "module" && { rules: ownCodeRules(program) }),
      ...options,
      ...PRESENTATION,
      [form]: program,
      args,
      cwd,
      env: setsEncoding ? { PYTHONIOENCODING: "utf-8", ...env } : env,
      stopOnEntry,
      subProcess: followChildren ?? options.subProcess ?? true,
      // Unbuffered, so that what was printed before a stop is there at the stop.
      python: [pythons.program, "-u", ...flags, ...Words.parse(pythonArgs)],
      debugLauncherPython: pythons.adapter,
      console: "integratedTerminal",
      redirectOutput: false,
    },
  };
}

/** The package that is launched is the user's code, even where it is installed as a library. A test runner is not. */
function ownCodeRules(module: string) {
  const [name = ""] = module.split(".");
  if (name === "pytest" || name === "unittest") return undefined;
  const folders = ["python3*", "Lib", "*-packages"];
  return folders.flatMap((folder) =>
    [`${name}/**`, `${name}.py`].map((end) => ({ path: `**/${folder}/${end}`, include: true })),
  );
}

async function attach(request: AttachRequest, settings: Settings, call: CallContext): Promise<LaunchSpec> {
  const { pid, endpoint, noninvasive } = request;
  const options = { ...request.options, ...PRESENTATION, redirectOutput: !noninvasive };
  if (endpoint !== undefined) {
    const address = addressOf(endpoint);
    return { address, verb: "attach", arguments: { ...options, connect: address } };
  }
  if (pid === undefined) throw invalid("debugpy attaches to a pid or an endpoint.");
  if (noninvasive) throw unsupported("debugpy attaches to a pid by running code in it.", LISTEN);
  if (!isRunning(pid)) throw new RingsideError("ATTACH_FAILED", `There is no process ${pid}.`);
  const gdb = process.platform === "linux" && (await findCallingGdb(settings.gdbPath, LISTEN, call));
  // The process may be any Python.
  const pythons = await findPythons(settings.pythonPath, [], call);
  const { debugpy, scratch = [] } = await lend({ ...pythons, program: "" });
  // debugpy injects itself with the first `gdb` on PATH.
  const folder = gdb && (await createScratch());
  if (folder) await symlink(gdb, join(folder, "gdb"));
  return {
    start: {
      ...startOf({ ...pythons, debugpy }),
      env: folder ? { PATH: [folder, process.env.PATH].join(delimiter) } : undefined,
    },
    scratch: folder ? [...scratch, folder] : scratch,
    verb: "attach",
    arguments: { ...options, processId: pid, subProcess: false },
  };
}

function startOf({ adapter, debugpy }: Pythons) {
  return { command: adapter, args: ["-c", adapterMain, join(debugpy, "adapter")] };
}

function addressOf(endpoint: Endpoint): TcpAddress {
  const address = tcpAddress(endpoint);
  if (address) return address;
  throw invalid("A debugpy endpoint is HOST:PORT.", LISTEN);
}

import { mkdir, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { AttachRequest, DumpRequest, LaunchRequest, OpenRequest } from "../../../../debugger/engine.ts";
import type { AdapterSettings } from "../../../../debugger/settings.ts";
import { RingsideError } from "../../../../errors.ts";
import { createScratch } from "../../../../platform/scratch.ts";
import type { Recipe } from "../../adapter.ts";
import breakpoints from "./extension/breakpoints.py";
import core from "./extension/core.py";
import machine from "./extension/machine.py";
import running from "./extension/running.py";
import session from "./extension/session.py";
import values from "./extension/values.py";
import { findGdb } from "./find.ts";

const EXTENSION = { core, running, session, values, breakpoints, machine };
/** Where packages put the printers of the C++ library. Nothing beside a program or core is loaded. */
const SCRIPTS = process.platform === "win32" ? "$datadir/auto-load" : "$datadir/auto-load:/usr/share/gdb/auto-load";
const SETTINGS = [
  "auto-load local-gdbinit off",
  `auto-load safe-path ${SCRIPTS}`,
  `auto-load scripts-directory ${SCRIPTS}`,
  "may-call-functions off",
  "unwindonsignal on",
  "confirm off",
  "width 0",
  "print null-stop on",
  "tcp auto-retry off",
];
const LOAD = "python sys.path.append(os.environ['RINGSIDE_EXTENSION']); import ringside_gdb";
const ENDPOINT = /^(?:tcp:\/\/)?((?:[\w.-]+|\[[\da-f:]+\]):\d{1,5})$/i;

export async function gdbRecipe(request: OpenRequest, settings: AdapterSettings): Promise<Recipe> {
  const launches = request.kind === "launch";
  const asked = await (launches ? launching(request) : request.kind === "dump" ? opening(request) : attaching(request));
  const { path, passedOver } = await findGdb(settings.gdb?.path);
  const scratch = await writeExtension();
  const debuginfod = `debuginfod enabled ${process.env.DEBUGINFOD_URLS?.trim() ? "on" : "off"}`;
  const commands = [...[...SETTINGS, debuginfod].map((setting) => `set ${setting}`), "python import os, sys", LOAD];
  return {
    start: {
      command: path,
      args: ["-q", "-nx", "-i", "dap", ...commands.flatMap((command) => ["-iex", command])],
      // gdb starts programs through $SHELL, whose start-up files and syntax could be anything.
      env: { RINGSIDE_EXTENSION: scratch, SHELL: "/bin/sh" },
      programStreams: launches && process.platform !== "win32",
    },
    verb: launches ? "launch" : "attach",
    arguments: asked,
    scratch: [scratch],
    notices: passedOver.map((other) => `${other} was passed over for lack of DAP; ${path} is used.`),
  };
}

async function writeExtension(): Promise<string> {
  const scratch = await createScratch();
  const folder = join(scratch, "ringside_gdb");
  await mkdir(folder);
  const files = { ...EXTENSION, __init__: `from . import ${Object.keys(EXTENSION).join(", ")}\n` };
  await Promise.all(Object.entries(files).map(([name, text]) => writeFile(join(folder, `${name}.py`), text)));
  return scratch;
}

async function existing(path: string, what: string, kind: "isFile" | "isDirectory" = "isFile"): Promise<string> {
  if (/[\r\n]/.test(path))
    throw new RingsideError("INVALID_ARGUMENT", "gdb cannot take a path with a line break in it.");
  if ((await stat(path).catch(() => undefined))?.[kind]()) return path;
  throw new RingsideError("FILE_NOT_FOUND", `There is no ${what} at ${path}.`);
}

async function launching({ form, program, args, cwd = dirname(program), env, stopOnEntry }: LaunchRequest) {
  if (form !== "program")
    throw new RingsideError("UNSUPPORTED", "gdb launches only a compiled program.", { next: "Give `program`." });
  const { SHELL = null, LINES = null, COLUMNS = null } = process.env;
  return {
    program: await existing(program, "program"),
    cwd: await existing(cwd, "folder", "isDirectory"),
    args,
    env: { RINGSIDE_EXTENSION: null, SHELL, LINES, COLUMNS, ...env },
    stopOnEntry,
  };
}

async function attaching({ pid, endpoint, noninvasive, options }: AttachRequest) {
  // gdb takes other targets for a command to run or a device to open.
  const target = endpoint === undefined ? undefined : ENDPOINT.exec(endpoint)?.[1];
  if (endpoint === undefined ? pid === undefined : !target)
    throw new RingsideError("INVALID_ARGUMENT", "gdb attaches to a pid, or to a gdbserver at HOST:PORT.");
  const program = typeof options?.program === "string" ? await existing(options.program, "program") : undefined;
  return { pid, target, program, noninvasive };
}

async function opening({ path, program }: DumpRequest) {
  const isFolder = program !== undefined && (await stat(program).catch(() => undefined))?.isDirectory();
  return {
    core: await existing(path, "core"),
    // gdb finds the program that a core names, where it was or beside the core.
    program: program && !isFolder ? await existing(program, "program") : undefined,
    noninvasive: true,
  };
}

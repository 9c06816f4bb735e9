import { mkdir, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { CallContext } from "../../../../base/async.ts";
import { hostAndPort, tcpAddress } from "../../../../base/endpoint.ts";
import { invalid, unsupported } from "../../../../base/errors.ts";
import { existing } from "../../../../os/files.ts";
import { createScratch } from "../../../../os/scratch.ts";
import type { AttachRequest, DumpRequest, LaunchRequest, OpenRequest } from "../../../../target/requests.ts";
import type { LaunchSpec } from "../../client/transport.ts";
import { findGdb } from "../../find-gdb.ts";
import { withSanitizerOptions } from "../../native/sanitizers.ts";
import breakpoints from "./extension/breakpoints.py";
import core from "./extension/core.py";
import filters from "./extension/filters.py";
import machine from "./extension/machine.py";
import running from "./extension/running.py";
import session from "./extension/session.py";
import values from "./extension/values.py";

const EXTENSION = { core, running, session, values, breakpoints, filters, machine };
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

export async function launchSpec(request: OpenRequest, gdb: { path?: string }, call: CallContext): Promise<LaunchSpec> {
  const launches = request.kind === "launch";
  const asked = await (launches ? launching(request) : request.kind === "dump" ? opening(request) : attaching(request));
  const { path, passedOver } = await findGdb(gdb.path, call);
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

function checked(path: string, what: Parameters<typeof existing>[1]): string {
  if (/[\r\n]/.test(path)) throw invalid("gdb cannot take a path with a line break in it.");
  return existing(path, what);
}

async function launching(request: LaunchRequest) {
  const { form, program, args, cwd = dirname(program), stopOnEntry } = request;
  if (form !== "program") throw unsupported("gdb launches only a compiled program.", "Give `program`.");
  const { SHELL = null, LINES = null, COLUMNS = null } = process.env;
  return {
    program: checked(program, "program"),
    cwd: checked(cwd, "folder"),
    args,
    env: { RINGSIDE_EXTENSION: null, SHELL, LINES, COLUMNS, ...(await withSanitizerOptions(request)) },
    stopOnEntry,
  };
}

async function attaching({ pid, endpoint, noninvasive, options }: AttachRequest) {
  // gdb takes other targets for a command to run or a device to open.
  const address = tcpAddress(endpoint, "tcp");
  const target = address && hostAndPort(address);
  if (endpoint === undefined ? pid === undefined : !target)
    throw invalid("gdb attaches to a pid, or to a gdbserver at HOST:PORT.");
  const program = typeof options?.program === "string" ? checked(options.program, "program") : undefined;
  return { pid, target, program, noninvasive };
}

async function opening({ path, program }: DumpRequest) {
  const isFolder = program !== undefined && (await stat(program).catch(() => undefined))?.isDirectory();
  return {
    core: checked(path, "core"),
    // gdb finds the program that a core names, where it was or beside the core.
    program: program && !isFolder ? checked(program, "program") : undefined,
    noninvasive: true,
  };
}

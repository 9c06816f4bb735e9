import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { tcpAddress } from "../../../../base/endpoint.ts";
import { invalid } from "../../../../base/errors.ts";
import { existing } from "../../../../os/files.ts";
import { entriesOf } from "../../../../os/find-program.ts";
import { createScratch } from "../../../../os/scratch.ts";
import type { AttachRequest, DumpRequest, LaunchRequest, OpenRequest } from "../../../../target/requests.ts";
import type { LaunchSpec } from "../../client/transport.ts";
import { findDelve, pathWithGo } from "./find.ts";
import { asPackage } from "./tests.ts";

const MODES = ["debug", "test", "exec"];
const COMMON = { hideSystemGoroutines: true };

export async function launchSpec(
  request: OpenRequest,
  go: { path?: string; buildFlags?: string },
): Promise<LaunchSpec> {
  if (request.kind === "launch" && request.form === "test") return launch(asPackage(request), go);
  if (request.kind === "attach") return attach(request, go.path);
  return request.kind === "dump" ? openCore(request, go.path) : launch(request, go);
}

async function launch(request: LaunchRequest, go: { path?: string; buildFlags?: string }): Promise<LaunchSpec> {
  const { args, env, options } = request;
  if (request.form !== "program")
    throw invalid("Delve takes a .go file, a package's folder or a built program.", "Give it as program.");
  // Go takes a package that is named through a link to be outside its module.
  const program = realpathSync(existing(request.program, "program"));
  const isFolder = statSync(program).isDirectory();
  const folder = isFolder ? program : dirname(program);
  const cwd = request.cwd ?? folder;
  existing(cwd, "folder");
  const mode = modeOf(request, isFolder);
  const start = server(go.path, folder);
  // Delve's own entry is before the runtime has a goroutine; see stopAtEntry.
  const base = { ...COMMON, ...options, mode, program, args, cwd, env, stopOnEntry: false };
  if (mode === "exec") return { start, verb: "launch", arguments: base };

  start.env = pathWithGo();
  const scratch = await createScratch();
  const flags = options.buildFlags ?? (go.buildFlags || undefined);
  const build = {
    program: !isFolder && (mode === "test" || needsItsPackage(program)) ? folder : program,
    output: join(scratch, "program"),
    // Older versions take only one string.
    buildFlags: Array.isArray(flags) ? flags.map(quoted).join(" ") : flags,
  };
  return { start, verb: "launch", arguments: { ...base, ...build }, scratch: [scratch] };
}

function attach({ pid, endpoint, options }: AttachRequest, path: string | undefined): LaunchSpec {
  const base = { ...COMMON, ...options, stopOnEntry: true };
  // Delve pauses with a SIGTRAP. One that loses a race with a breakpoint stays pending, and kills a detached process.
  if (endpoint === undefined && pid !== undefined)
    return {
      start: outliving(server(path)),
      verb: "attach",
      arguments: { ...base, mode: "local", processId: pid },
      resumeBefore: ["resume", "suspend"],
    };
  const address = tcpAddress(endpoint, "tcp");
  if (!address) throw invalid("Delve attaches to a pid, or to a headless Delve at HOST:PORT.");
  // A headless Delve that outlives its client leaves the process as it is.
  const how = pid === undefined ? { mode: "remote" } : { mode: "local", processId: pid };
  return { address, verb: "attach", arguments: { ...base, ...how }, resumeBefore: ["resume"] };
}

function openCore({ path: coreFilePath, program }: DumpRequest, path: string | undefined): LaunchSpec {
  if (!program || !statSync(existing(program, "program")).isFile())
    throw invalid("A Go core is read together with the executable that wrote it.", "Give that file as program.");
  return {
    start: server(path),
    verb: "launch",
    arguments: { ...COMMON, mode: "core", program, coreFilePath, stopOnEntry: true },
  };
}

function modeOf({ program, options: { mode = "auto" } }: LaunchRequest, isFolder: boolean): string {
  if (typeof mode === "string" && MODES.includes(mode)) return mode;
  if (mode !== "auto")
    throw invalid(
      `A Go launch has the mode auto, ${MODES.join(", ")}.`,
      "Correct the mode. debug_open_dump opens a core.",
    );
  if (!isFolder) return program.endsWith("_test.go") ? "test" : program.endsWith(".go") ? "debug" : "exec";
  return "debug";
}

/** A file of a module is built with the rest of its package, unless its folder is a collection of separate programs. */
function needsItsPackage(file: string): boolean {
  const folder = dirname(file);
  const standsAlone = (path: string) =>
    (path === file ? /^\/\/go:build /m : /^func main\(/m).test(readFileSync(path, "utf8"));
  const sources = entriesOf(folder)
    .filter((name) => name.endsWith(".go") && !name.endsWith("_test.go"))
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  return sources.length > 1 && inModule(folder) && !sources.some(standsAlone);
}

function inModule(folder: string): boolean {
  return existsSync(join(folder, "go.mod")) || (dirname(folder) !== folder && inModule(dirname(folder)));
}

function quoted(flag: unknown): string {
  return /\s/.test(String(flag)) ? `'${String(flag).replace(/['\\]/g, "\\$&")}'` : String(flag);
}

function server(configured: string | undefined, cwd?: string): NonNullable<LaunchSpec["start"]> {
  const command = findDelve(configured);
  return { command, args: ["dap", "--listen=127.0.0.1:0"], cwd, announces: /listening at: \S+:(\d+)\s/ };
}

/**
 * If our end dies, Delve logs the broken connection before it detaches. Go ends a program that writes to a broken
 * descriptor 1 or 2, which would leave breakpoints in the process, so the log goes to the same pipe as descriptor 3.
 */
function outliving(start: NonNullable<LaunchSpec["start"]>): NonNullable<LaunchSpec["start"]> {
  if (process.platform === "win32") return start;
  const args = ["-c", 'exec "$@" 3>&1', "sh", start.command, ...start.args, "--log-dest=3"];
  return { ...start, command: "/bin/sh", args };
}

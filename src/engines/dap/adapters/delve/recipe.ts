import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import type { AttachRequest, DumpRequest, LaunchRequest, OpenRequest } from "../../../../debugger/engine.ts";
import type { AdapterSettings } from "../../../../debugger/settings.ts";
import { RingsideError } from "../../../../errors.ts";
import { entriesOf, findPrograms } from "../../../../platform/find-program.ts";
import type { Job } from "../../../../platform/job.ts";
import { createScratch } from "../../../../platform/scratch.ts";
import type { Recipe } from "../../adapter.ts";
import { parseAddress } from "../../address.ts";
import { asPackage } from "./test-command.ts";

const MODES = ["debug", "test", "exec"];
const SYSTEM_FOLDERS = ["/usr/local/go/bin", "/opt/homebrew/bin", "/usr/local/bin", "/snap/bin"];
const COMMON = { hideSystemGoroutines: true };

export async function recipe(request: OpenRequest, { go }: AdapterSettings, job: Job): Promise<Recipe> {
  if (request.kind === "launch" && request.form === "test")
    return launch(await asPackage(request, pathWithGo(), job), go);
  if (request.kind === "attach") return attach(request, go?.path);
  return request.kind === "dump" ? openCore(request, go?.path) : launch(request, go);
}

async function launch(request: LaunchRequest, settings: AdapterSettings["go"]): Promise<Recipe> {
  const { program, args, env, options } = request;
  if (request.form !== "program")
    throw new RingsideError("INVALID_ARGUMENT", "Delve takes a .go file, a package's folder or a built program.", {
      next: "Give it as program.",
    });
  const isFolder = existing(program, "program").isDirectory();
  const folder = isFolder ? program : dirname(program);
  const cwd = request.cwd ?? folder;
  existing(cwd, "working folder");
  const mode = modeOf(request, isFolder);
  const start = server(settings?.path, folder);
  // Delve's own entry is before the runtime has a goroutine; see stopAtEntry.
  const base = { ...COMMON, ...options, mode, program, args, cwd, env, stopOnEntry: false };
  if (mode === "exec") return { start, verb: "launch", arguments: base };

  start.env = pathWithGo();
  const scratch = await createScratch();
  const flags = options.buildFlags ?? settings?.buildFlags;
  const build = {
    program: !isFolder && (mode === "test" || needsItsPackage(program)) ? folder : program,
    output: join(scratch, "program"),
    // Older versions take only one string.
    buildFlags: Array.isArray(flags) ? flags.map(quoted).join(" ") : flags,
  };
  return { start, verb: "launch", arguments: { ...base, ...build }, scratch: [scratch] };
}

function attach({ pid, endpoint, options }: AttachRequest, path: string | undefined): Recipe {
  const base = { ...COMMON, ...options, stopOnEntry: true };
  // Delve pauses with a SIGTRAP. One that loses a race with a breakpoint stays pending, and kills a detached process.
  if (endpoint === undefined && pid !== undefined)
    return {
      start: outliving(server(path)),
      verb: "attach",
      arguments: { ...base, mode: "local", processId: pid },
      resumeBefore: ["resume", "suspend"],
    };
  const address = parseAddress(endpoint?.replace(/^tcp:\/\//i, "") ?? "");
  if (!address)
    throw new RingsideError("INVALID_ARGUMENT", "Delve attaches to a pid, or to a headless Delve at HOST:PORT.");
  // A headless Delve that outlives its client leaves the process as it is.
  const how = pid === undefined ? { mode: "remote" } : { mode: "local", processId: pid };
  return { address, verb: "attach", arguments: { ...base, ...how }, resumeBefore: ["resume"] };
}

function openCore({ path: coreFilePath, program }: DumpRequest, path: string | undefined): Recipe {
  if (!program || !existing(program, "program").isFile())
    throw new RingsideError("INVALID_ARGUMENT", "A Go core is read together with the executable that wrote it.", {
      next: "Give that file as program.",
    });
  return {
    start: server(path),
    verb: "launch",
    arguments: { ...COMMON, mode: "core", program, coreFilePath, stopOnEntry: true },
  };
}

function modeOf({ program, options: { mode = "auto" } }: LaunchRequest, isFolder: boolean): string {
  if (typeof mode === "string" && MODES.includes(mode)) return mode;
  if (mode !== "auto")
    throw new RingsideError("INVALID_ARGUMENT", `A Go launch has the mode auto, ${MODES.join(", ")}.`, {
      next: "Correct the mode. debug_open_dump opens a core.",
    });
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

function existing(path: string, what: string) {
  if (existsSync(path)) return statSync(path);
  throw new RingsideError("FILE_NOT_FOUND", `The ${what} does not exist.`, { detail: path });
}

function server(configured: string | undefined, cwd?: string): NonNullable<Recipe["start"]> {
  const command = findDelve(configured);
  return { command, args: ["dap", "--listen=127.0.0.1:0"], cwd, announces: /listening at: \S+:(\d+)\s/ };
}

/**
 * If our end dies, Delve logs the broken connection before it detaches. Go ends a program that writes to a broken
 * descriptor 1 or 2, which would leave breakpoints in the process, so the log goes to the same pipe as descriptor 3.
 */
function outliving(start: NonNullable<Recipe["start"]>): NonNullable<Recipe["start"]> {
  if (process.platform === "win32") return start;
  const args = ["-c", 'exec "$@" 3>&1', "sh", start.command, ...start.args, "--log-dest=3"];
  return { ...start, command: "/bin/sh", args };
}

export function findDelve(configured: string | undefined): string {
  const { GOBIN = "", GOPATH } = process.env;
  const workspaces = (GOPATH || join(homedir(), "go")).split(delimiter).map((folder) => join(folder, "bin"));
  const [command] = findPrograms(configured ?? "dlv", [GOBIN, ...workspaces, ...SYSTEM_FOLDERS]);
  if (!command)
    throw new RingsideError("ENGINE_MISSING", `Delve was not found${configured ? " at adapters.go.path" : ""}.`, {
      next: "Run `go install github.com/go-delve/delve/cmd/dlv@latest`, or set adapters.go.path in the configuration.",
    });
  return command;
}

export function findGo(): string {
  const { GOROOT, ProgramFiles } = process.env;
  const roots = [GOROOT, ProgramFiles && join(ProgramFiles, "Go")].flatMap((root) => (root ? join(root, "bin") : []));
  const [go] = findPrograms("go", [...roots, ...SYSTEM_FOLDERS]);
  if (!go)
    throw new RingsideError("ENGINE_MISSING", "Go was not found, and Delve needs it to build the program.", {
      next: "Run `apt install golang-go`, `brew install go` or `winget install GoLang.Go`, or launch a built program.",
    });
  return go;
}

/** Delve looks for `go` on PATH alone, and a client started from a desktop often has a short one. */
function pathWithGo(): Record<string, string> {
  const { PATH = "" } = process.env;
  const go = findGo();
  if (PATH.split(delimiter).includes(dirname(go))) return {};
  const name = Object.keys(process.env).find((key) => key.toUpperCase() === "PATH") ?? "PATH";
  return { [name]: `${PATH}${delimiter}${dirname(go)}` };
}

import { dirname, join } from "node:path";
import { hostAndPort, tcpAddress } from "../../../../base/endpoint.ts";
import { invalid, RingsideError, unsupported } from "../../../../base/errors.ts";
import { existing } from "../../../../os/files.ts";
import { findPrograms } from "../../../../os/find-program.ts";
import { programFiles } from "../../../../os/folders.ts";
import { createScratch } from "../../../../os/scratch.ts";
import { check, type Finding, versioned } from "../../../../target/doctor.ts";
import type { AttachRequest, DumpRequest, LaunchRequest, OpenRequest } from "../../../../target/requests.ts";
import { programOfCore } from "../../../common/claims.ts";
import type { LaunchSpec } from "../../client/transport.ts";
import { withSanitizerOptions } from "../../native/sanitizers.ts";
import { ESCAPE } from "./commands.ts";
import { FRAME_FORMAT } from "./names.ts";

const USUAL_FOLDERS = [
  "/opt/homebrew/opt/llvm/bin",
  "/usr/local/opt/llvm/bin",
  "/Applications/Xcode.app/Contents/Developer/usr/bin",
  "/Library/Developer/CommandLineTools/usr/bin",
  join(programFiles(), "LLVM", "bin"),
];
const INSTALL: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "xcode-select --install",
  win32: "winget install LLVM.LLVM",
};
const WINDOWS_HINT =
  process.platform === "win32"
    ? "LLVM's lldb-dap starts only with the python3NN.dll that it was built for on PATH, so install that Python too."
    : "";
const SETTINGS = [
  "target.load-script-from-symbol-file false",
  "target.load-cwd-lldbinit false",
  // A question would wait for ever.
  "auto-confirm true",
  "use-color false",
  "target.process.thread.step-avoid-regexp ^(std|testing)::",
  // A launch begins as an attach to lldb-dap's launcher, whose libraries are all of LLVM.
  "target.preload-symbols false",
];
/** lldb-dap's launcher takes these for its own, wherever they stand. */
const LAUNCHER_OPTION = /^--?(?:h|help|version|comm-file|debugger-pid|launch-target|repl-mode|port|connection)(?:=|$)/;

export async function launchSpec(request: OpenRequest, lldb: { path?: string }): Promise<LaunchSpec> {
  const command = findAdapter(lldb.path);
  const own = await argumentsFor(request);
  const { initCommands = [], ...options } = (request.kind !== "dump" && request.options) || {};
  const scratch = await createScratch();

  return {
    // LLDB's Python imports from the working folder, so that must not be the program's.
    start: { command, args: [], cwd: scratch },
    scratch: [scratch],
    verb: request.kind === "launch" ? "launch" : "attach",
    // A pause can overtake a step's SIGTRAP, which then stays pending and kills a detached process.
    resumeBefore: ["resume", "suspend"],
    arguments: {
      enableAutoVariableSummaries: true,
      ...options,
      ...own,
      commandEscapePrefix: ESCAPE,
      customFrameFormat: FRAME_FORMAT,
      initCommands: [...SETTINGS.map((setting) => `settings set ${setting}`), ...[initCommands].flat()],
    },
  };
}

export function diagnose(configured: string | undefined): Promise<Finding[]> {
  return check("lldb-dap", () => versioned(findAdapter(configured), undefined, WINDOWS_HINT));
}

function findAdapter(configured: string | undefined): string {
  const names = configured ? [configured] : ["lldb-dap", "lldb-vscode"];
  const [found] = names.flatMap((name) => findPrograms(name, USUAL_FOLDERS));
  if (found) return found;
  const install = INSTALL[process.platform] ?? "sudo apt install lldb-19";
  throw new RingsideError("ENGINE_MISSING", `${configured ?? "lldb-dap"} was not found.`, {
    next: `Install it with \`${install}\`, or set adapters.lldb.path in the configuration. ${WINDOWS_HINT}`.trim(),
  });
}

async function argumentsFor(request: OpenRequest) {
  if (request.kind === "launch") return launchArguments({ ...request, env: await withSanitizerOptions(request) });
  return request.kind === "dump" ? coreArguments(request) : attachArguments(request);
}

function launchArguments({ form, program, args, cwd = dirname(program), env, stopOnEntry }: LaunchRequest) {
  if (form !== "program") throw unsupported("lldb-dap launches only executables.", "Give program.");
  if (findPrograms(existing(program, "program")).length === 0)
    throw new RingsideError("LAUNCH_FAILED", `${program} is not executable.`, {
      next: "Give the program that was built with -g, not its source.",
    });
  // Only in a "terminal" are the program's streams ours, and lldb-dap has none on Windows.
  const runInTerminal = process.platform !== "win32" && !args.some((arg) => LAUNCHER_OPTION.test(arg));
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return { program, args, cwd, env: variables, stopOnEntry, runInTerminal };
}

function attachArguments({ pid, endpoint }: AttachRequest) {
  if (endpoint === undefined && pid !== undefined) return { pid, stopOnEntry: true };
  const address = tcpAddress(endpoint);
  if (!address || pid !== undefined)
    throw invalid("lldb-dap attaches to a pid, or to a gdb-remote server's HOST:PORT.");
  return {
    "gdb-remote-hostname": hostAndPort(address).replace(/:\d+$/, ""),
    "gdb-remote-port": address.port,
    stopOnEntry: true,
  };
}

async function coreArguments(request: DumpRequest) {
  return { coreFile: request.path, program: await programOfCore(request), stopOnEntry: true };
}

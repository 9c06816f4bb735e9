// Which Python runs the program, and which one supplies debugpy. They need not be the same.
import { existsSync, statSync } from "node:fs";
import { cp } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { type CallContext, NO_WAIT } from "../../../../base/async.ts";
import { RingsideError } from "../../../../base/errors.ts";
import { entriesOf, findPrograms } from "../../../../os/find-program.ts";
import { programFiles } from "../../../../os/folders.ts";
import { outputOf } from "../../../../os/run.ts";
import { createScratch } from "../../../../os/scratch.ts";
import { system32 } from "../../../../os/windows-registry.ts";
import { check, type Finding, versioned } from "../../../../target/doctor.ts";

const PROBE_MS = 10_000;
const LIBRARY_FOLDER = /[\\/](?:python3\.\d+t?|Lib|(?:site|dist)-packages)$/i;
const ENVIRONMENT_NAMES = [".venv", "venv", "env", ".conda"];
/** The working folder leaves the import path first: it may be an untrusted project. */
const PROBE = [
  "import sys",
  "sys.path[:] = [entry for entry in sys.path if entry]",
  "import importlib.util, json",
  "spec = importlib.util.find_spec('debugpy')",
  "print(json.dumps([sys.executable, '%d.%d' % sys.version_info[:2], spec and spec.origin, *sys.path]))",
].join("; ");

interface Python {
  path: string;
  version: string;
  /** The folder of its debugpy package. */
  debugpy: string | undefined;
  /** Its own library's folder, and those of installed packages. */
  libraries: string[];
}

export interface Pythons {
  program: string;
  adapter: string;
  debugpy: string;
  /** The program's. */
  libraries: string[];
}

/** `named` is the user's choice. `folders` are the project's, searched upwards for a virtual environment. */
export async function findPythons(named: string | undefined, folders: string[], call: CallContext): Promise<Pythons> {
  const { VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  const environments = [...folders.flatMap(environmentsAbove), VIRTUAL_ENV, CONDA_PREFIX];
  const [chosen] = named ? findPrograms(named) : environments.flatMap(interpretersOf);
  const own = chosen === undefined ? undefined : await probe(chosen, call);
  if (!own && (named ?? chosen))
    throw new RingsideError("ENGINE_MISSING", "The Python that should run the program does not start.", {
      detail: named ?? chosen,
      next: "Recreate the virtual environment, or correct adapters.python.pythonPath or launch.json's python.",
    });
  if (own?.debugpy) return { program: own.path, adapter: own.path, debugpy: own.debugpy, libraries: own.libraries };

  let first = own;
  let lender: Python | undefined;
  for (const path of [...environments.flatMap(interpretersOf), ...installedPythons()]) {
    const python = path === chosen ? undefined : await probe(path, call);
    first ??= python;
    if (!python?.debugpy) continue;
    // The debugpy of the same Python version is sure to know its bytecode.
    const fits = !own || python.version === own.version;
    if (fits || !lender) lender = python;
    if (fits) break;
  }
  if (lender?.debugpy) {
    const { path: program, libraries } = own ?? lender;
    return { program, adapter: lender.path, debugpy: lender.debugpy, libraries };
  }
  throw new RingsideError("ENGINE_MISSING", first ? "No Python here has debugpy." : "Python was not found.", {
    detail: first && `"${first.path}" -m pip install debugpy`,
    next: `${first ? "Run" : "Install Python 3, then run"} \`python -m pip install debugpy\` (Debian and Ubuntu: \`apt install python3-debugpy\`).`,
  });
}

function environmentsAbove(folder: string): string[] {
  const here = ENVIRONMENT_NAMES.map((name) => join(folder, name)).filter(isOwnEnvironment);
  return dirname(folder) === folder ? here : [...here, ...environmentsAbove(dirname(folder))];
}

/** Anyone can leave one in a shared folder such as /tmp. */
function isOwnEnvironment(folder: string): boolean {
  if (!entriesOf(folder).some((entry) => entry === "pyvenv.cfg" || entry === "conda-meta")) return false;
  return [0, process.getuid?.()].includes(statSync(folder).uid);
}

function interpretersOf(environment: string | undefined): string[] {
  if (!environment || !isAbsolute(environment)) return [];
  return ["bin", "Scripts", ""].flatMap((folder) => findPrograms(join(environment, folder, "python")));
}

function installedPythons(): string[] {
  const folders = [
    ...(process.platform === "win32" ? windowsFolders() : []),
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/Library/Frameworks/Python.framework/Versions/Current/bin",
    join(homedir(), ".local", "bin"),
  ];
  const names = process.platform === "win32" ? ["python", "py"] : ["python3", "python"];
  return [...new Set(names.flatMap((name) => findPrograms(name, folders)))].filter(
    (path) => !/python2[.\d]*$/.test(path),
  );
}

/** Those of python.org's installer, its install manager, the Store and pyenv-win. */
function windowsFolders(): string[] {
  const local = process.env.LOCALAPPDATA ?? join(homedir(), "AppData", "Local");
  const installed = [join(local, "Programs", "Python"), programFiles()].flatMap((parent) =>
    entriesOf(parent).flatMap((name) => (/^Python3/i.test(name) ? join(parent, name) : [])),
  );
  const shims = join(homedir(), ".pyenv", "pyenv-win", "shims");
  return [...installed, join(local, "Python", "bin"), join(local, "Microsoft", "WindowsApps"), shims];
}

/** Runs the probe from standard input, so that a batch file, as pyenv-win has, needs no quoting of it. */
async function runProbe(python: string, signal: AbortSignal): Promise<string> {
  // The install manager would fetch a Python if it has none.
  const options = {
    env: { PYTHON_MANAGER_AUTOMATIC_INSTALL: "false", RINGSIDE_PYTHON: python },
    timeout: PROBE_MS,
    signal,
  };
  if (!/\.(?:bat|cmd)$/i.test(python)) return outputOf(python, ["-"], options, `${PROBE}\n`);
  // In a variable, the path needs no escaping for cmd.exe.
  const line = '/d /s /c ""%RINGSIDE_PYTHON%" -"';
  return outputOf(join(system32(), "cmd.exe"), [line], { ...options, windowsVerbatimArguments: true }, `${PROBE}\n`);
}

async function probe(python: string, { signal }: CallContext): Promise<Python | undefined> {
  try {
    const stdout = await runProbe(python, signal);
    // A sitecustomize module may print first.
    const [path, version, origin, ...folders]: [string, string, string | null, ...string[]] = JSON.parse(
      stdout.slice(stdout.lastIndexOf('["')),
    );
    const libraries = folders.filter((folder) => LIBRARY_FOLDER.test(folder));
    return { path, version, debugpy: origin ? dirname(origin) : undefined, libraries };
  } catch {
    if (signal.aborted) throw new RingsideError("CANCELLED", "The call was cancelled.");
    return undefined;
  }
}

/**
 * A debugpy that another Python can run. Debian's lacks its own copy of `bytecode`, so the two are put together in a
 * scratch folder: on PYTHONPATH the package would shadow the program's own.
 */
export async function lend({ program, adapter, debugpy }: Pythons): Promise<{ debugpy: string; scratch: string[] }> {
  const bytecode = join(dirname(debugpy), "bytecode");
  const pydevd = join("_vendored", "pydevd");
  const isWhole = existsSync(join(debugpy, pydevd, "_pydevd_frame_eval", "vendored", "bytecode"));
  if (program === adapter || isWhole || !existsSync(bytecode)) return { debugpy, scratch: [] };
  const scratch = await createScratch();
  const copy = join(scratch, "debugpy");
  // With their times, the compiled files stay valid.
  const options = { recursive: true, dereference: true, preserveTimestamps: true };
  await cp(debugpy, copy, options);
  await cp(bytecode, join(copy, pydevd, "bytecode"), options);
  return { debugpy: copy, scratch: [scratch] };
}

export function diagnose(configured: string | undefined): Promise<Finding[]> {
  return check("debugpy", async () => {
    const { program, adapter, debugpy } = await findPythons(configured, [], NO_WAIT);
    const printVersion = "import sys; sys.path[0] = sys.argv[1]; import debugpy; print(debugpy.__version__)";
    const { version } = await versioned(adapter, ["-c", printVersion, dirname(debugpy)]);
    return [
      { name: "python", ...(await versioned(program)) },
      { name: "debugpy", version, path: debugpy },
    ];
  });
}

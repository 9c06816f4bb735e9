// Which Python runs the program, and which one supplies debugpy. They need not be the same.
import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { RingsideError } from "../../../../errors.ts";
import { inheritedEnvironment } from "../../../../platform/environment.ts";
import { entriesOf, findPrograms } from "../../../../platform/find-program.ts";
import type { Job } from "../../../../platform/job.ts";

const PROBE_MS = 10_000;
const ENVIRONMENT_NAMES = [".venv", "venv", "env", ".conda"];
/** The working folder leaves the import path first: it may be a stranger's project. */
const PROBE = [
  "import sys",
  "sys.path[:] = [entry for entry in sys.path if entry]",
  "import importlib.util, json",
  "spec = importlib.util.find_spec('debugpy')",
  "print(json.dumps([sys.executable, '%d.%d' % sys.version_info[:2], spec and spec.origin]))",
].join("; ");

interface Python {
  path: string;
  version: string;
  /** The folder of its debugpy package. */
  debugpy: string | undefined;
}

export interface Pythons {
  program: string;
  adapter: string;
  debugpy: string;
}

/** `named` is the user's choice. `folders` are the project's, searched upwards for a virtual environment. */
export async function findPythons(named: string | undefined, folders: string[], job: Job): Promise<Pythons> {
  const { VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  const environments = [...folders.flatMap(environmentsAbove), VIRTUAL_ENV, CONDA_PREFIX];
  const [chosen] = named ? findPrograms(named) : environments.flatMap(interpretersOf);
  const own = chosen === undefined ? undefined : await probe(chosen, job);
  if (!own && (named ?? chosen))
    throw new RingsideError("ENGINE_MISSING", "The Python that should run the program does not start.", {
      detail: named ?? chosen,
      next: "Recreate the virtual environment, or correct adapters.python.pythonPath or launch.json's python.",
    });
  if (own?.debugpy) return { program: own.path, adapter: own.path, debugpy: own.debugpy };

  let first = own;
  let lender: Python | undefined;
  for (const path of [...environments.flatMap(interpretersOf), ...installedPythons()]) {
    const python = path === chosen ? undefined : await probe(path, job);
    first ??= python;
    if (!python?.debugpy) continue;
    // The debugpy of the same Python version is sure to know its bytecode.
    const fits = !own || python.version === own.version;
    if (fits || !lender) lender = python;
    if (fits) break;
  }
  if (lender?.debugpy) return { program: (own ?? lender).path, adapter: lender.path, debugpy: lender.debugpy };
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
  const { LOCALAPPDATA, ProgramFiles } = process.env;
  const windows = [LOCALAPPDATA && join(LOCALAPPDATA, "Programs", "Python"), ProgramFiles].flatMap((parent) =>
    parent ? entriesOf(parent).flatMap((name) => (/^Python3/i.test(name) ? join(parent, name) : [])) : [],
  );
  const folders = [
    ...windows,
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

async function probe(python: string, { signal }: Job): Promise<Python | undefined> {
  try {
    const options = { env: inheritedEnvironment(), timeout: PROBE_MS, signal, windowsHide: true };
    const { stdout } = await promisify(execFile)(python, ["-c", PROBE], options);
    // A sitecustomize module may print first.
    const [path, version, origin]: [string, string, string | null] = JSON.parse(stdout.slice(stdout.lastIndexOf('["')));
    return { path, version, debugpy: origin ? dirname(origin) : undefined };
  } catch {
    if (signal.aborted) throw new RingsideError("CANCELLED", "The call was cancelled.");
    return undefined;
  }
}

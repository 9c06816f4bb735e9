import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { invalid, RingsideError } from "../../../base/errors.ts";
import { inheritedEnvironment, outputOf } from "../../../os/run.ts";
import type { LaunchRequest } from "../../../target/requests.ts";

const NODE = /(?:^|[\\/])node(?:js)?(?:\.exe)?$/i;
/** With these, Node only supervises the processes that run the program. */
const SUPERVISES = /^--(?:watch(?:-path)?|test|run)(?:=|$)/;
export const LOADER = /(?:^|\s)(?:-r|--(?:import|require|(?:experimental-)?loader|experimental-\w+-types))\b/;

/** What launch.json's node type passes on. Its reader has checked the types. */
export interface NodeOptions {
  outFiles?: string[];
  runtimeExecutable?: string;
  runtimeArgs?: string[];
}

export interface Invocation {
  command: string;
  args: string[];
  /** A shell's command line, which may start any number of Node processes. */
  shell: boolean;
}

export async function invocationOf(request: LaunchRequest, nodePath = process.execPath): Promise<Invocation> {
  const { program, args } = request;
  const line = (first: string, words: string[]) => ({
    command: [first, ...words.map(shellWord)].join(" "),
    args: [],
    shell: true,
  });
  if (request.form === "command") return line(program, args);
  if (request.form === "test") return line(commandWord(program === "node" ? nodePath : program), args);
  const { runtimeExecutable = "node", runtimeArgs = [] }: NodeOptions = request.options;
  const runtime = runtimeExecutable === "node" ? nodePath : runtimeExecutable;
  const isNode = runtime === nodePath || NODE.test(runtime);
  // Each process opens its own inspector; with these it would wait on another.
  const flags = runtimeArgs.filter((word) => !/^--inspect(?:-brk|-wait)?(?:=|$)/.test(word));
  const loader = isNode ? await loaderFor(request, runtime, flags) : [];
  const words = [...loader, ...flags, ...(program ? [program] : []), ...args];
  if (isNode && !flags.some((word) => SUPERVISES.test(word))) return { command: runtime, args: words, shell: false };
  return line(commandWord(runtime), words);
}

/** The flags that let this Node run TypeScript or JSX, if it needs any. */
async function loaderFor({ program, env }: LaunchRequest, node: string, flags: string[]): Promise<string[]> {
  const given = [...flags, env.NODE_OPTIONS ?? inheritedEnvironment().NODE_OPTIONS].join(" ");
  if (!/\.(?:[cm]?ts|[jt]sx)$/i.test(program) || LOADER.test(given)) return [];
  if (!/x$/i.test(program) && (await stripsTypes(node))) return [];
  try {
    return ["--import", pathToFileURL(createRequire(program).resolve("tsx")).href];
  } catch {
    throw new RingsideError("LAUNCH_FAILED", "This Node cannot run that file as it is, and the project has no tsx.", {
      next: "Run `npm install --save-dev tsx` there, or compile with source maps and launch the output.",
    });
  }
}

async function stripsTypes(node: string): Promise<boolean> {
  if (node === process.execPath) return Boolean(Reflect.get(process.features, "typescript"));
  return /strip|transform/.test(await outputOf(node, ["-p", "process.features.typescript"]).catch(() => ""));
}

/** cmd.exe gives a batch file such as npm.cmd the wrong folder if its bare name is quoted. */
function commandWord(program: string): string {
  return /^[\w.-]+$/.test(program) ? program : shellWord(program);
}

function shellWord(word: string): string {
  if (process.platform !== "win32") return `'${word.replaceAll("'", "'\\''")}'`;
  if (/["%\r\n]/.test(word))
    throw invalid("cmd.exe would not pass a quote, % or line break in args as it is.", "Write it in command.");
  return `"${word.replace(/\\+$/, "$&$&")}"`;
}

/** As npm gives a script: the project's own programs come first on PATH. */
export function withProjectPrograms(cwd: string, given: Record<string, string>): Record<string, string> {
  const all = { ...inheritedEnvironment(), ...given };
  const isPath = (name: string) => (process.platform === "win32" ? name.toUpperCase() : name) === "PATH";
  const name = Object.keys(all).findLast(isPath) ?? "PATH";
  const folders = [cwd];
  for (let folder = cwd; dirname(folder) !== folder; folder = dirname(folder)) folders.push(dirname(folder));
  const path = [...folders.map((folder) => join(folder, "node_modules", ".bin")), all[name]].filter(Boolean);
  return { ...given, [name]: path.join(delimiter) };
}

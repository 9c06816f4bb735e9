// A configuration's preLaunchTask, as the commands that it stands for.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { messageOf } from "../base/errors.ts";
import { readJsonc } from "../base/jsonc.ts";
import type { BuildCommand } from "../os/build.ts";
import { word } from "../target/launch-type.ts";
import type { Configuration } from "./configuration.ts";
import { type Fields, forThisPlatform, isFields, objectsIn } from "./file.ts";
import { Unusable } from "./variables.ts";

const MAX_TASKS = 32;
// biome-ignore lint/suspicious/noTemplateCurlyInString: VS Code's own variable
const DEFAULT_TASK = "${defaultBuildTask}";

const Word = z.union([word, z.object({ value: word }).transform(({ value }) => value)]);
const Task = z.object({
  type: word.default("process"),
  command: Word.optional(),
  args: z.array(Word).max(1000).default([]),
  script: word.optional(),
  path: word.optional(),
  tsconfig: word.optional(),
  option: word.optional(),
  isBackground: z.boolean().optional(),
  options: z.object({ cwd: word.optional(), env: z.record(word, word).optional() }).default({}),
});

/** Empty, with a remark, where a task cannot be run as the editor would run it. */
export function preLaunchCommands(configuration: Configuration): BuildCommand[] {
  const name = configuration.raw("preLaunchTask");
  if (name === undefined) return [];
  try {
    const tasks = declaredTasks(configuration.workspace);
    return inOrder(name, tasks, new Set()).flatMap((fields) => commandOf(fields, configuration) ?? []);
  } catch (error) {
    configuration.remark(`preLaunchTask: the task ${JSON.stringify(name)} is not run: ${messageOf(error)}`);
    return [];
  }
}

function declaredTasks(workspace: string): Fields[] {
  const file = join(workspace, ".vscode", "tasks.json");
  const { value } = existsSync(file) ? readJsonc(file, { lastKeyWins: true }) : { value: {} };
  const { tasks, options } = isFields(value) ? forThisPlatform(value) : ({} as Fields);
  return objectsIn(tasks).map((task) => ({ options, ...forThisPlatform(task) }));
}

/** Each after those that it depends on, and once. */
function inOrder(name: unknown, tasks: Fields[], seen: Set<unknown>): Fields[] {
  if (seen.has(name)) return [];
  if (seen.add(name).size > MAX_TASKS) throw new Unusable(`it needs more than ${MAX_TASKS} tasks`);
  const isDefault = ({ group }: Fields) => isFields(group) && group.kind === "build" && group.isDefault === true;
  const task =
    name === DEFAULT_TASK ? tasks.find(isDefault) : (tasks.find((one) => labelOf(one) === name) ?? detected(name));
  if (!task) throw new Unusable(`.vscode/tasks.json has no task ${JSON.stringify(name)}`);
  return [...[task.dependsOn ?? []].flat().flatMap((other) => inOrder(other, tasks, seen)), task];
}

const labelOf = ({ label, type, script }: Fields) => label ?? (type === "npm" ? `npm: ${script}` : undefined);

/** Those that the editor's extensions offer with no entry in the file. */
function detected(name: unknown): Fields | undefined {
  if (typeof name !== "string") return isFields(name) ? name : undefined;
  const [, script, path] = /^npm: (\S+)(?: - (.+))?$/.exec(name) ?? [];
  const [, option, tsconfig] = /^tsc: (build|watch) - (.+)$/.exec(name) ?? [];
  const command = /^rust: cargo (\w+)$/.exec(name)?.[1];
  if (script) return { type: "npm", script, path };
  if (tsconfig) return { type: "typescript", tsconfig, option };
  return command ? { type: "cargo", command } : undefined;
}

/** Undefined for one that only depends on others. */
function commandOf(fields: Fields, configuration: Configuration): BuildCommand | undefined {
  // Its other settings are for the editor's windows, and may have variables that only the editor knows.
  const used = Object.fromEntries(Object.keys(Task.shape).map((key) => [key, fields[key]]));
  const parsed = Task.safeParse(configuration.variables.expand(used));
  if (!parsed.success) throw new Unusable(`${parsed.error.issues[0]?.path.join(".")} has the wrong form`);
  const { type, command, args, script, path, tsconfig, option, isBackground, options } = parsed.data;
  if (isBackground || option === "watch") throw new Unusable("it runs in the background, so start it yourself");
  const where = { cwd: configuration.resolve(options.cwd ?? path ?? "."), env: options.env ?? {} };
  const line = (first: string, words: string[]) => ({
    ...where,
    command: [first, ...words.map(quoted)].join(" "),
    args: [],
    shell: true,
  });
  if (type === "npm" && script) return line("npm", script === "install" ? [script] : ["run", script]);
  if (type === "typescript" && tsconfig) return line("npx --no -- tsc -p", [tsconfig]);
  if (type === "cargo" && command) return { ...where, command: "cargo", args: [command, ...args] };
  if (!["shell", "process", "cppbuild"].includes(type)) throw new Unusable(`only the editor runs the type ${type}`);
  if (command === undefined) return undefined;
  // Alone, a shell's command is a whole line.
  return type === "shell" ? line(args.length > 0 ? quoted(command) : command, args) : { ...where, command, args };
}

/** As the editor does: only what has a space is quoted, so that `*.c` and `&&` keep their meaning. */
function quoted(text: string): string {
  if (!/\s|^$/.test(text) || /^(["']).*\1$/.test(text)) return text;
  return process.platform === "win32" ? `"${text}"` : `'${text.replaceAll("'", "'\\''")}'`;
}

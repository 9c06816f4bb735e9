// Turns a configuration of launch.json, and the caller's own arguments, into a request.
import { pathToFileURL } from "node:url";
import { z } from "zod";
import type { Effect } from "../../debugger/effects.ts";
import type { AttachRequest, LaunchRequest } from "../../debugger/engine.ts";
import { RingsideError } from "../../errors.ts";
import { isLoopback, urlEffects } from "../endpoints.ts";
import { pathEffects } from "../paths.ts";
import { invalid } from "../plans.ts";
import type { ToolContext } from "../tool.ts";
import { Configuration, type SetupCommand, word, words } from "./configuration.ts";
import { fromEnvFile, fromSettings } from "./environment.ts";
import { findWorkspace, readConfiguration } from "./file.ts";
import { go } from "./go.ts";
import { browser, node } from "./javascript.ts";
import { cppdbg, cppvsdbg, lldb } from "./native.ts";
import { python } from "./python.ts";
import { type DebuggerType, flag, processId } from "./type.ts";
import { splitWords } from "./words.ts";

/** What the caller gave beside the configuration's name. Each wins over the file. */
export interface Overrides {
  subject?: Pick<LaunchRequest, "form" | "program">;
  args?: string[];
  env?: Record<string, string>;
  followChildren?: boolean;
  stopOnEntry?: boolean;
  engine?: string;
}

interface Resolved {
  request: LaunchRequest | AttachRequest;
  engine: string;
  /** Those beyond starting or attaching. */
  effects: Effect[];
  /** The environment as a person is shown it: the values in an envFile are often secrets. */
  shownEnv: Record<string, string>;
  envFiles: string[];
  setup: SetupCommand[];
  remarks: string[];
}

const TYPES: Record<string, DebuggerType | typeof cppdbg> = {
  debugpy: python,
  python,
  go,
  lldb,
  "lldb-dap": lldb,
  cppdbg,
  cppvsdbg,
  node,
  "pwa-node": node,
  chrome: browser,
  "pwa-chrome": browser,
  msedge: browser,
  "pwa-msedge": browser,
};
const SHELL_OPERATOR = /^(?:\d?[<>]|\|\|?$|&&$)/;

/** Reads each file once, so that what is confirmed is what runs. */
export async function resolveConfiguration(
  name: string,
  cwd: string | undefined,
  given: Overrides,
  { sessions, sourceRoots, observing }: ToolContext,
): Promise<Resolved> {
  const workspace = findWorkspace(cwd, await sourceRoots());
  const { fields, inputs } = readConfiguration(workspace, name);
  const openFile = given.subject?.form === "program" ? given.subject.program : undefined;
  const configuration = new Configuration(fields, workspace, openFile, inputs);
  configuration.refuse(["coreFile", "coreDumpPath", "coreFilePath", "dumpPath"], "Open it with debug_open_dump.");
  configuration.refuse(["pipeTransport"], "Start a debug server on that machine, and use debug_attach.");

  const type = typeOf(configuration, given.engine, sessions.engineNames);
  const engine = given.engine ?? type.engine;
  const verb = configuration.essential("request", z.enum(["launch", "attach"])) ?? "launch";
  // cppdbg calls it a launch when it joins a gdbserver.
  const attaching = verb === "attach" || configuration.has("miDebuggerServerAddress");
  const { request, shownEnv } = attaching
    ? { request: attachRequest(configuration, type, given, observing), shownEnv: {} }
    : launchRequest(configuration, type, given);

  // One engine's settings mean something else, or nothing, to another.
  if (engine === type.engine) type.settings?.(configuration, request.kind === "launch" ? request.program : undefined);
  if (
    request.kind === "launch" &&
    request.form === "program" &&
    request.program === "" &&
    !request.options.runtimeExecutable
  )
    throw nothingToLaunch();
  for (const command of configuration.commands) configuration.count(await sessions.commandEffects(engine, command));
  const { effects, envFiles, setup } = configuration;
  return { request, engine, effects: [...effects], shownEnv, envFiles, setup, remarks: configuration.remarks() };
}

function typeOf(configuration: Configuration, chosen: string | undefined, engines: string[]): DebuggerType {
  const name = configuration.essential("type", word) ?? "";
  const known = Object.hasOwn(TYPES, name) ? TYPES[name] : undefined;
  if (known) return typeof known === "function" ? known(configuration) : known;
  const engine = chosen ?? engines.find((candidate) => candidate === name);
  if (engine !== undefined) return { engine, forms: ["program"] };
  throw new RingsideError("UNSUPPORTED", "No engine takes this configuration's type.", {
    next: `Name one with engine. The known types are: ${Object.keys(TYPES).join(", ")}.`,
    detail: `type: ${JSON.stringify(name.slice(0, 100))}`,
  });
}

function attachRequest(
  configuration: Configuration,
  type: DebuggerType,
  given: Overrides,
  noninvasive: boolean,
): AttachRequest {
  if ((given.subject ?? given.args ?? given.env ?? given.followChildren) !== undefined)
    throw invalid("This configuration attaches, so it takes no program, args, env or follow_children.");
  const endpoint = type.endpoint?.(configuration);
  const next = "Call debug_attach with the process's pid.";
  const key = configuration.has("pid") ? "pid" : "processId";
  const pid = endpoint === undefined ? configuration.essential(key, processId, next) : undefined;
  // With neither, the request would mean the kernel or hypervisor of the flags.
  if (pid === undefined && endpoint === undefined)
    throw invalid("The configuration names no process id or port.", next);
  if (endpoint !== undefined && !isLoopback(endpoint)) configuration.effects.add("host");
  return { kind: "attach", pid, endpoint, noninvasive, options: configuration.options };
}

function launchRequest(configuration: Configuration, type: DebuggerType, given: Overrides) {
  const folder = configuration.optional("cwd", word);
  const usualFolder = type.runsBesideProgram ? undefined : configuration.workspace;
  const cwd = folder === undefined ? usualFolder : configuration.resolve(folder);
  if (given.subject) for (const key of [...type.forms, "file"]) configuration.raw(key);
  const subject = given.subject ?? subjectOf(configuration, type, type.runsBesideProgram ? undefined : cwd);
  configuration.count(subject.form === "url" ? urlEffects(subject.program) : pathEffects(subject.program));
  configuration.count(pathEffects(cwd));

  if (given.args) configuration.raw("args");
  const line = z.union([words, word.transform(splitWords)]);
  const args = given.args ?? configuration.essential("args", line, "Give args as well.") ?? [];
  const operator = given.args ? undefined : args.find((part) => SHELL_OPERATOR.test(part));
  if (operator) configuration.remark(`args: there is no shell, so the program gets ${operator} as an argument`);

  const hidden = fromEnvFile(configuration);
  const written = fromSettings(configuration);
  for (const [name, value] of Object.entries({ ...hidden, ...written }))
    configuration.count(type.variableEffects?.(name, value) ?? []);
  const shownEnv = { ...written, ...given.env };
  const stops = [configuration.optional("stopOnEntry", flag), configuration.optional("stopAtEntry", flag)];
  const children = type.children === undefined ? undefined : configuration.optional(type.children, flag);
  const request: LaunchRequest = {
    kind: "launch",
    ...subject,
    args,
    cwd,
    env: { ...hidden, ...shownEnv },
    followChildren: given.followChildren ?? children,
    stopOnEntry: given.stopOnEntry ?? stops.includes(true),
    options: configuration.options,
  };
  return { request, shownEnv };
}

function subjectOf(configuration: Configuration, type: DebuggerType, cwd: string | undefined) {
  if (!configuration.has("program"))
    configuration.refuse(["cargo"], "Build with cargo, and give the result as program.");
  for (const form of type.forms) {
    const text = configuration.essential(form, word.min(1), `Give ${form} as well.`);
    if (text !== undefined) return { form, program: form === "program" ? configuration.resolve(text, cwd) : text };
  }
  const page = type === browser ? configuration.essential("file", word, "Give url as well.") : undefined;
  if (page !== undefined) {
    const path = configuration.resolve(page);
    configuration.count(pathEffects(path));
    return { form: "url", program: pathToFileURL(path).href } as const;
  }
  // As in `npm run dev`, where runtimeExecutable and runtimeArgs are the whole command.
  if (type === node) return { form: "program", program: "" } as const;
  throw nothingToLaunch();
}

function nothingToLaunch(): RingsideError {
  return invalid("The configuration names nothing to launch.", "Give program, module or url as well.");
}

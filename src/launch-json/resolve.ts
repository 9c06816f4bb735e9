// Turns a configuration of launch.json, and the caller's own arguments, into a request.
import * as z from "zod";
import { isLoopback, parseEndpoint } from "../base/endpoint.ts";
import { invalid, RingsideError } from "../base/errors.ts";
import { splitWords } from "../base/strings.ts";
import type { BuildCommand } from "../os/build.ts";
import type { Engines } from "../session/engines.ts";
import { type Effect, pathEffects, UNPROVEN, urlEffects } from "../target/effects.ts";
import { flag, type LaunchType, processId, type SetupCommand, word, words } from "../target/launch-type.ts";
import type { AttachRequest, LaunchRequest } from "../target/requests.ts";
import { buildOf, isCargos } from "./build.ts";
import { Configuration } from "./configuration.ts";
import { fromEnvFile, fromSettings } from "./environment.ts";
import { findWorkspace, readConfiguration } from "./file.ts";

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
  /** Those beyond starting or attaching. */
  effects: Effect[];
  /** The environment as a person is shown it: the values in an envFile are often secrets. */
  shownEnv: Record<string, string>;
  envFiles: string[];
  setup: SetupCommand[];
  builds: BuildCommand[];
  remarks: string[];
}

interface Surroundings {
  engines: Engines;
  roots: string[];
  noninvasive: boolean;
  /** The effect `host` is allowed, or a person can be asked for it. */
  mayBuild: boolean;
}

const OPEN_FILE = /\$\{(?:file|relativeFile|fileBasename|fileBasenameNoExtension)\}/;
const SHELL_OPERATOR = /^(?:\d?[<>]|\|\|?$|&&$)/;

/** Reads each file once, so that what is confirmed is what runs. */
export async function resolveConfiguration(
  name: string,
  cwd: string | undefined,
  given: Overrides,
  { engines, roots, noninvasive, mayBuild }: Surroundings,
): Promise<Resolved> {
  const workspace = findWorkspace(cwd, roots);
  const { fields, inputs } = readConfiguration(workspace, name);
  const openFile = given.subject?.form === "program" ? given.subject.program : undefined;
  const configuration = new Configuration(fields, workspace, openFile, inputs);
  configuration.refuse(["coreFile", "coreDumpPath", "coreFilePath", "dumpPath"], "Open it with debug_open_dump.");
  configuration.refuse(["pipeTransport"], "Start a debug server on that machine, and use debug_attach.");

  const { type, owner } = await typeOf(configuration, given.engine, engines);
  const engine = given.engine ?? owner;
  const verb = configuration.essential("request", z.enum(["launch", "attach"])) ?? "launch";
  const attaching = verb === "attach" || type.attaches?.(configuration);
  const needsCargo = !attaching && !given.subject && isCargos(configuration);
  // Its path is known only once it is built.
  const built = needsCargo && { subject: { form: "program", program: "what cargo builds" } as const };
  const { request, shownEnv } = attaching
    ? { request: attachRequest(configuration, type, given, noninvasive), shownEnv: {} }
    : launchRequest(configuration, type, { ...given, ...built });
  const build = attaching ? undefined : buildOf(configuration, needsCargo, mayBuild);

  // One engine's settings mean something else, or nothing, to another.
  if (engine === owner) type.settings?.(configuration, request.kind === "launch" ? request.program : undefined);
  if (
    request.kind === "launch" &&
    request.form === "program" &&
    request.program === "" &&
    !request.options.runtimeExecutable
  )
    throw nothingToLaunch();
  for (const command of configuration.commands)
    configuration.count((await engines.named(engine)?.commandEffects?.(command)) ?? UNPROVEN);
  const { effects, envFiles, setup } = configuration;
  return {
    request: { ...request, engine, ...(build && { prepare: build.prepare }) },
    builds: build?.commands ?? [],
    effects: [...effects],
    shownEnv,
    envFiles,
    setup,
    remarks: configuration.remarks(),
  };
}

async function typeOf(configuration: Configuration, chosen: string | undefined, engines: Engines) {
  const name = configuration.essential("type", word) ?? "";
  const known = new Set<string>();
  for (const { name: owner, launchTypes } of engines.all)
    for (const [key, type] of Object.entries((await launchTypes?.()) ?? {})) {
      if (key === name && (type.takes?.(configuration) ?? true)) return { type, owner };
      known.add(key);
    }
  const owner = chosen ?? engines.named(name)?.name;
  if (owner !== undefined) return { type: { forms: ["program"] } as LaunchType, owner };
  throw new RingsideError("UNSUPPORTED", "No engine takes this configuration's type.", {
    next: `Name one with engine. The known types are: ${[...known].join(", ")}.`,
    detail: `type: ${JSON.stringify(name.slice(0, 100))}`,
  });
}

function attachRequest(
  configuration: Configuration,
  type: LaunchType,
  given: Overrides,
  noninvasive: boolean,
): AttachRequest {
  if ((given.subject ?? given.args ?? given.env ?? given.followChildren) !== undefined)
    throw invalid("This configuration attaches, so it takes no program, args, env or follow_children.");
  const written = type.endpoint?.(configuration);
  const endpoint = written === undefined ? undefined : parseEndpoint(written);
  const next = "Call debug_attach with the process's pid.";
  const key = configuration.has("pid") ? "pid" : "processId";
  const pid = endpoint === undefined ? configuration.essential(key, processId, next) : undefined;
  // With neither, the request would mean the kernel or hypervisor of the flags.
  if (pid === undefined && endpoint === undefined)
    throw invalid("The configuration names no process id or port.", next);
  if (endpoint !== undefined && !isLoopback(endpoint)) configuration.effects.add("host");
  return { kind: "attach", pid, endpoint, noninvasive, options: configuration.options };
}

function launchRequest(configuration: Configuration, type: LaunchType, given: Overrides) {
  const folder = configuration.optional("cwd", word);
  const usualFolder = type.runsBesideProgram ? undefined : configuration.workspace;
  const cwd = folder === undefined ? usualFolder : configuration.resolve(folder);
  // As in "Mocha Current File", where the file is an argument of the runner.
  const { programKey = "program" } = type;
  const namesFile = (...keys: string[]) =>
    keys.some((key) => OPEN_FILE.test(JSON.stringify(configuration.peek(key) ?? "")));
  const isArgument =
    given.subject?.form === "program" && !given.args && namesFile("args", "runtimeArgs") && !namesFile(programKey);
  const replacing = isArgument ? undefined : given.subject;
  if (replacing) for (const key of [...type.forms, programKey, "file"]) configuration.raw(key);
  const subject = replacing ?? subjectOf(configuration, type, type.runsBesideProgram ? undefined : cwd);
  configuration.count(subject.form === "url" ? urlEffects(subject.program) : pathEffects(subject.program));
  configuration.count(pathEffects(cwd));

  if (given.args) configuration.raw("args");
  const line = z.union([words, word.transform((text) => splitWords(text).words)]);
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

function subjectOf(configuration: Configuration, type: LaunchType, cwd: string | undefined) {
  for (const form of type.forms) {
    const text = configuration.essential(
      (form === "program" && type.programKey) || form,
      word.min(1),
      `Give ${form} as well.`,
    );
    if (text !== undefined) return { form, program: form === "program" ? configuration.resolve(text, cwd) : text };
  }
  const other = type.otherSubject?.(configuration);
  if (other) return other;
  throw nothingToLaunch();
}

function nothingToLaunch(): RingsideError {
  return invalid("The configuration names nothing to launch.", "Give program, module or url as well.");
}

// How an engine reads a configuration of launch.json.
import * as z from "zod";
import { hostAndPort } from "../base/endpoint.ts";
import { type Effect, pathEffects } from "./effects.ts";
import type { LaunchRequest } from "./requests.ts";

export interface SetupCommand {
  text: string;
  ignoreFailure: boolean;
}

/** One configuration. Each setting can be taken once; those left over are reported as not honoured. */
export interface LaunchSettings {
  readonly workspace: string;
  /** For the engine, which runs the commands among them itself. */
  readonly options: Record<string, unknown>;
  /** For the tool to run once the target is there. */
  readonly setup: SetupCommand[];
  /** Every debugger command, in `options` or `setup`, as the guard must see it. */
  readonly commands: string[];
  has(key: string): boolean;
  /** As it was written, without taking it. */
  peek(key: string): unknown;
  raw(key: string): unknown;
  /** For a setting without which the wrong thing would run: one that cannot be used fails the call. */
  essential<T>(key: string, schema: z.ZodType<T>, next?: string): T | undefined;
  /** For a setting that is reported and left out if it cannot be used. */
  optional<T>(key: string, schema: z.ZodType<T>): T | undefined;
  /** Copies a setting to `options`. Any network path in it counts as `host`, unless `effectsOf` knows better. */
  pass<T>(key: string, schema: z.ZodType<T>, effectsOf?: (value: T) => Effect[], as?: string): void;
  count(effects: readonly Effect[]): void;
  /** Fails the call if one of these settings is there. */
  refuse(keys: string[], next: string): void;
  /** A path from the workspace. */
  resolve(path: string): string;
  remark(text: string): void;
}

export interface LaunchType {
  /** For a type that several engines take: whether this one takes this configuration. */
  takes?(configuration: LaunchSettings): boolean;
  /** The settings that can name what to launch. */
  forms: readonly ("program" | "module" | "url")[];
  /** The setting for `program`, where it has another name. */
  programKey?: string;
  /** What to launch if none of those is there. */
  otherSubject?(configuration: LaunchSettings): Pick<LaunchRequest, "form" | "program"> | undefined;
  /** Whether it attaches although its `request` is `launch`. */
  attaches?(configuration: LaunchSettings): boolean;
  /** The setting that says whether to debug child processes. */
  children?: string;
  /** Without `cwd`, the program runs in its own folder and not in the workspace. */
  runsBesideProgram?: boolean;
  /** For a debugger that takes the program's environment for its own. */
  variableEffects?(name: string, value: string): Effect[];
  /** Where a server that is to be attached to listens, if the configuration names one. */
  endpoint?(configuration: LaunchSettings): string | undefined;
  /** Takes the type's own settings, once it is known what is launched. `program` is absent for an attach. */
  settings?(configuration: LaunchSettings, program: string | undefined): void;
}

export const word = z
  .string()
  .max(32_767)
  .refine((value) => !value.includes("\0"), "a program cannot be given NUL");
export const words = z.array(word).max(1000);

export function networkEffects(value: unknown): Effect[] {
  if (typeof value === "string") return pathEffects(value.replace(/^!/, ""));
  return typeof value === "object" && value ? Object.values(value).flatMap(networkEffects) : [];
}

export const flag = z.boolean();
export const harmless = (): Effect[] => [];
export const reachesHost = (): Effect[] => ["host"];

const decimal = z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]);
export const port = decimal.pipe(z.number().int().min(1).max(65_535));
export const processId = decimal.pipe(z.number().int().min(1).max(0xffff_ffff));
export const hostName = z.string().regex(/^(?:[\w.-]{1,253}|\[?[\da-f:]{2,45}\]?)$/i);

export function endpointFrom(configuration: LaunchSettings, hostKey: string, portKey: string, usual?: number) {
  const host = configuration.essential(hostKey, hostName) ?? "127.0.0.1";
  const number = configuration.essential(portKey, port) ?? usual;
  return number === undefined ? undefined : hostAndPort({ host, port: number });
}

/** A path from the workspace. */
export const pathIn = (configuration: LaunchSettings) => word.transform((path) => configuration.resolve(path));

/** A bare name is left for PATH. */
export const executableIn = (configuration: LaunchSettings) =>
  word.transform((name) => (/[\\/]/.test(name) ? configuration.resolve(name) : name));

// What a debugger type's description fills in, and the forms that several types share.
import { z } from "zod";
import type { Effect } from "../../debugger/effects.ts";
import { type Configuration, word } from "./configuration.ts";

export interface DebuggerType {
  engine: string;
  /** The settings that can name what to launch. */
  forms: readonly ("program" | "module" | "url")[];
  /** The setting that says whether to debug child processes. */
  children?: string;
  /** Without `cwd`, the program runs in its own folder and not in the workspace. */
  runsBesideProgram?: boolean;
  /** For a debugger that takes the program's environment for its own. */
  variableEffects?(name: string, value: string): Effect[];
  /** Where a server that is to be attached to listens, if the configuration names one. */
  endpoint?(configuration: Configuration): string | undefined;
  /** Takes the type's own settings, once it is known what is launched. `program` is absent for an attach. */
  settings?(configuration: Configuration, program: string | undefined): void;
}

export const flag = z.boolean();
export const harmless = (): Effect[] => [];
export const reachesHost = (): Effect[] => ["host"];

const decimal = z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]);
export const port = decimal.pipe(z.number().int().min(1).max(65_535));
export const processId = decimal.pipe(z.number().int().min(1).max(0xffff_ffff));
export const hostName = z.string().regex(/^(?:[\w.-]{1,253}|\[?[\da-f:]{2,45}\]?)$/i);

export function address(host = "127.0.0.1", number: number): string {
  return `${host.includes(":") && !host.startsWith("[") ? `[${host}]` : host}:${number}`;
}

export function endpointFrom(configuration: Configuration, hostKey: string, portKey: string, usual?: number) {
  const host = configuration.essential(hostKey, hostName);
  const number = configuration.essential(portKey, port) ?? usual;
  return number === undefined ? undefined : address(host, number);
}

/** A path from the workspace. */
export const pathIn = (configuration: Configuration) => word.transform((path) => configuration.resolve(path));

/** A bare name is left for PATH. */
export const executableIn = (configuration: Configuration) =>
  word.transform((name) => (/[\\/]/.test(name) ? configuration.resolve(name) : name));

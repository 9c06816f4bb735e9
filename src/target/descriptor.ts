import type * as z from "zod";
import type { CallContext } from "../base/async.ts";
import { RingsideError } from "../base/errors.ts";
import type { CapabilityName } from "./capabilities.ts";
import type { Finding } from "./doctor.ts";
import type { Effect } from "./effects.ts";
import type { LaunchType } from "./launch-type.ts";
import type { Crash, Disposition, ProcessEntry, Stack } from "./model.ts";
import type { DumpRequest, Launches, LaunchRequest, OpenRequest } from "./requests.ts";
import type { Target, TargetListener } from "./target.ts";
export interface OpenContext {
  listener: TargetListener;
  call: CallContext;
  /** What becomes of a live target if the server dies before it can close the session. */
  abandon: Disposition;
  /** Whether the policy rules this effect out altogether. */
  forbids(effect: Effect): boolean;
  /** The client's roots and the configured source folders. */
  sourceRoots(): Promise<string[]>;
  /** Of what a launched program writes to its streams. */
  encoding: string;
}

/** What a batch takes of a dump. */
export interface DumpSummary {
  description: string;
  /** In ISO 8601 and UTC. */
  time: string | undefined;
  crash: Crash | undefined;
  stack: Stack;
}

/** Reads dumps one after another, with no debugger. */
export interface DumpSummariser {
  /** Undefined unless no debugger could give another stack. `roots` are as `OpenContext.sourceRoots`. */
  read(request: DumpRequest, roots: string[], depth: number, call: CallContext): Promise<DumpSummary | undefined>;
  close(): Promise<void>;
}

export interface Engine {
  /**
   * Returns a stopped target: a launched one is held before its own code runs, with the reason `entry`.
   * One that is not there yet is `waiting`, and one that cannot be stopped is `running`.
   * On failure or cancellation nothing is left behind.
   */
  open(request: OpenRequest, context: OpenContext): Promise<Target>;
  /** For many dumps in a row, which are given no command: an engine that keeps its helper process until `close`. */
  pooled?(): Engine & { close(): Promise<void> };
}

/** What a file holds may show only once it is unpacked. The request then goes to `engine`, unless it named another. */
export class ForAnotherEngine extends RingsideError {
  constructor(
    message: string,
    readonly engine: string,
  ) {
    super("UNSUPPORTED", message, { next: `Leave out engine, or give ${engine}.` });
  }
}

/** A debugger that somebody else runs, and that can be joined. */
export interface FoundDebugger {
  pid: number;
  /** Untrusted. */
  endpoint: string;
  status: string;
}

/** What the operator told the engines. */
export interface EngineSettings {
  /** More sessions may follow, so an engine may keep a helper process ready. */
  serving?: boolean;
  /** The last value of each flag that a descriptor declares, and of `--symbols`. */
  flags: Record<string, string | undefined>;
  /** The configuration's `adapters`, as the descriptors' schemas have parsed it. */
  adapters: Record<string, unknown>;
}

/** `value` names a flag's value in the help; a flag without it is a switch. */
export interface Flag {
  value?: string;
  help: string;
  /** The value is made an absolute path. */
  isPath?: boolean;
  /** Its key in the configuration file, if it has one. */
  configKey?: string;
}

/** Parts for the schemas of an engine's settings. */
export interface SettingTypes {
  /** Parses to an absolute path, a bare name to look for on PATH, or undefined. */
  program: z.ZodType<string | undefined, string>;
  /** Tells the operator something as the file is read. */
  notify(notice: string): void;
}

/** All that the rest of the server knows of an engine or an adapter. It loads the engine's code only on use. */
export interface EngineDescriptor {
  name: string;
  /** Every capability that some target of this engine has. */
  capabilities: readonly CapabilityName[];
  /** It launches nothing. */
  attachOnly?: boolean;
  flags?: Record<string, Flag>;
  /** Throws at the start for flags that make no sense. */
  checkFlags?(flags: EngineSettings["flags"]): void;
  /** Its keys under the configuration's `adapters`. */
  settings?(types: SettingTypes): Record<string, z.ZodType>;
  /** The test runners that it stops in, by name, and the commands that start them. Without `command`, any other. */
  testRunners?: {
    names: string[];
    command?: RegExp;
    /** For a command that stands for several programs. */
    split?(request: LaunchRequest, call: CallContext): Promise<Launches>;
  };
  /** The types of launch.json that it takes. */
  launchTypes?(): Promise<Record<string, LaunchType>>;
  /** Whether it takes this request when the caller names no engine. The first that does is chosen. */
  claims(request: OpenRequest, settings: EngineSettings): boolean | Promise<boolean>;
  /** If not, a later engine that claims the request comes before it. */
  isInstalled?(settings: EngineSettings): Promise<boolean>;
  /** If it attaches to a pid by running code in the process: the way that does not, in our own words. */
  injects?: string;
  /** Its command guard, for commands that come before there is a target. Without it they have every effect. */
  commandEffects?(command: string): Promise<Effect[]>;
  /** Looks on this machine only, changes nothing and never fails. */
  discover?(): Promise<FoundDebugger[]>;
  /** The list of this machine's processes, with those that it knows better than the operating system does. */
  processes?(listed: ProcessEntry[], settings: EngineSettings, call: CallContext): Promise<ProcessEntry[]>;
  summariser?(settings: EngineSettings): Promise<DumpSummariser>;
  /** For `doctor`: the parts that it needs, as its own finders see them. */
  diagnose?(settings: EngineSettings): Promise<Finding[]>;
  /** For `doctor NAME`: tries it on a real target, and returns whether every step passed. */
  selfTest?(settings: EngineSettings, write: (text: string) => void): Promise<boolean>;
  load(settings: EngineSettings): Promise<Engine>;
}

/** `adapters`, with the types that the descriptor's own schemas give it. */
export function settingsOf<Schemas extends Record<string, z.ZodType>>(
  _schemas: (types: SettingTypes) => Schemas,
  { adapters }: EngineSettings,
) {
  return adapters as { [Key in keyof Schemas]?: z.output<Schemas[Key]> };
}

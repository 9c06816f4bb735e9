// What a caller asks an engine to open. Paths are absolute.
import type { CallContext } from "../base/async.ts";
import type { Endpoint } from "../base/endpoint.ts";

interface Request {
  /** The engine that the caller named. */
  engine?: string;
}

export interface LaunchRequest extends Request {
  kind: "launch";
  /** What `program` is: a file or Go package, a shell's command line, a Python module, a page's URL or a test runner. */
  form: "program" | "command" | "module" | "url" | "test";
  program: string;
  args: string[];
  cwd: string | undefined;
  /** Added to the environment that the program inherits. */
  env: Record<string, string>;
  /** Undefined leaves it to the engine. */
  followChildren: boolean | undefined;
  /** Asks for the capability `allocations`. */
  trackHeap?: boolean;
  /** Without it, the entry is never shown: the target need only take breakpoints there, and be resumed. */
  stopOnEntry: boolean;
  /** Further settings from launch.json, by the names that its debugger type gives them. */
  options: Record<string, unknown>;
  /** Runs before the launch and before each restart, as a build must. Engines get what it returns. */
  prepare?(request: LaunchRequest, call: CallContext): Promise<Launches>;
  /** For one of the programs of a test run: what its runner calls it. Untrusted. */
  testProgram?: string;
}

/** Programs that one session runs in turn, as `cargo test` runs one for each crate. */
export interface Launches {
  requests: [LaunchRequest, ...LaunchRequest[]];
  /** What the command would also have run, each with the reason. Untrusted. */
  leftOut?: string[];
}

/** With no pid, endpoint or kernel, it means the target that the flags name. */
export interface AttachRequest extends Request {
  kind: "attach";
  pid: number | undefined;
  /** With `pid` as well, a server through which that process is reached. */
  endpoint?: Endpoint;
  /** A profile's connection string. It may hold a key. */
  kernel?: string;
  /** The session will only read, so the engine attaches as lightly as it can. */
  noninvasive: boolean;
  /** Further settings from launch.json or the call, for the engine that knows them. */
  options?: Record<string, unknown>;
}

export interface DumpRequest extends Request {
  kind: "dump";
  path: string;
  /** A symbol path as WinDbg users write it, searched before the operator's. */
  symbols: string | undefined;
  /** The executable that crashed, or its folder. */
  program: string | undefined;
  /** Only its crash and that thread's stack will be read. */
  stackOnly?: boolean;
}

export type OpenRequest = LaunchRequest | AttachRequest | DumpRequest;

export const ORIGINS = { launch: "launched", attach: "attached", dump: "dump" } as const;

/** Whether the request means the kernel or hypervisor that the flags name. */
export function isBareAttach(request: OpenRequest): request is AttachRequest {
  return request.kind === "attach" && (request.pid ?? request.endpoint ?? request.kernel) === undefined;
}

export const NO_RUNNER =
  "No test began in a runner that debug_test knows, so it could not stop at a failure. For another runner, use debug_launch with break_at.\n";

export function isTestRun(request: OpenRequest): boolean {
  return request.kind === "launch" && request.form === "test";
}

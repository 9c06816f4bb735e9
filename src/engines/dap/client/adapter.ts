// All that differs between debug adapters. Whatever is left out has a default that follows the protocol.
import type { CallContext } from "../../../base/async.ts";
import type { SourceLocator } from "../../../symbols/source-locator.ts";
import type { Capabilities } from "../../../target/capabilities.ts";
import type { Disposition, Output } from "../../../target/model.ts";
import type { OpenRequest } from "../../../target/requests.ts";
import type { Events } from "../protocol/messages.ts";
import type { BreakpointHooks } from "./breakpoints.ts";
import type { Connection } from "./connection.ts";
import type { DapExecutionControl, StopHooks } from "./execution.ts";
import type { FrameHooks, Frames } from "./frames.ts";
import type { LaunchSpec, Transport } from "./transport.ts";
import type { ValueHooks, Values } from "./values.ts";

/** What an adapter's own code may use of its session. */
export interface Parts {
  request: OpenRequest;
  spec: LaunchSpec;
  transport: Transport;
  connection: Connection;
  frames: Frames;
  values: Values;
  control: DapExecutionControl;
  locator: SourceLocator;
  /** Opens a session for a child process that the adapter announces. */
  adoptChild(configuration: Record<string, unknown>): void;
}

export interface Adapter {
  /** Whether this failure to open a target is one that a second try gets past. */
  succeedsOnRetry?(error: unknown): boolean;
  /** Throws ENGINE_MISSING with the command that installs it. */
  launchSpec(request: OpenRequest, call: CallContext): Promise<LaunchSpec>;
  /** Called before the first request, so it may replace requests and amend events. It keeps the session's state. */
  createSession(parts: Parts): AdapterSession;
}

/** Each part of the client declares what an adapter can vary in it. */
export interface AdapterSession extends FrameHooks, ValueHooks, BreakpointHooks, StopHooks {
  /** Runs once the adapter takes configuration, before any is sent. */
  prepare?(call: CallContext): Promise<void>;
  /** Runs once the exception filters are set, before the program starts. */
  configure?(): Promise<void>;
  /** Added to those that the adapter advertises, or in place of them. */
  capabilities?(): Partial<Capabilities>;
  /** Of a child, after `prepare`. */
  commandLine?(): Promise<string | undefined>;
  childLaunchSpec?(configuration: Record<string, unknown>): LaunchSpec;
  /** The next step, for an opening that failed with this complaint. */
  adviseOn?(complaint: string): string | undefined;
  /** Tidies an output event; undefined drops it. */
  output?(event: Events["output"]): Output | undefined;
  /** In a noninvasive attach, a pause that brings no stop within this time counts as one: every thread is blocked. */
  silentPauseMs?: number;
  /** The target need not be halted to change its breakpoints. */
  setsBreakpointsWhileRunning?: boolean;
  /** A program that it launched cannot outlive the session. */
  endsWhatItLaunched?: boolean;
  /** What becomes of the process at `disconnect`, if that is not what was asked. */
  otherOutcome?(disposition: Disposition): string | undefined;
}

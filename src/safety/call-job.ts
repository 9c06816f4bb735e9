import type { Job } from "../platform/job.ts";
import type { CallTrace } from "./call-trace.ts";
import type { Caller } from "./caller.ts";

const DEFAULT_TIMEOUT_MS = 15_000;
/** Several clients give up on a call after a minute. */
const MAX_TIMEOUT_MS = 45_000;
const HEARTBEAT_MS = 2000;

/** The job of one call: its deadline, the client's cancellation, and progress if the client wants it. */
export class CallJob implements Job {
  readonly signal: AbortSignal;
  deadline = 0;
  readonly #timeoutMs: number;
  readonly #heartbeat: NodeJS.Timeout | undefined;
  readonly #trace: CallTrace | undefined;
  #report: Caller["progress"];
  #doing = "Working";

  constructor(caller: Caller, args: unknown, trace?: CallTrace) {
    this.#trace = trace;
    const wanted = (args as { timeout_ms?: number }).timeout_ms ?? DEFAULT_TIMEOUT_MS;
    this.#timeoutMs = Math.min(wanted, MAX_TIMEOUT_MS);
    this.signal = caller.signal;
    this.#report = caller.progress;
    this.restartClock();
    const started = performance.now();
    const beat = () => this.#report?.(`${this.#doing} (${Math.round((performance.now() - started) / 1000)} s)`);
    this.#heartbeat = this.#report && setInterval(beat, HEARTBEAT_MS);
  }

  readonly progress = (message: string): void => {
    this.#doing = message;
    this.#trace?.say(`progress ${message}`);
    this.#report?.(message);
  };

  /** The time that a person takes to answer is not the target's. */
  restartClock(): void {
    this.deadline = performance.now() + this.#timeoutMs;
    this.#doing = "Working";
  }

  /** Work may outlive its call, but the protocol forbids progress after the reply. */
  finish(): void {
    clearInterval(this.#heartbeat);
    this.#report = undefined;
  }
}

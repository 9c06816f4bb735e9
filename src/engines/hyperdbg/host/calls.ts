// The library's calls, with a watchdog: every wait inside it is infinite, and none can be cancelled.
import { setTimeout as delay } from "node:timers/promises";
import { Refusal } from "../protocol.ts";
import type { Argument, Export, Library } from "./library.ts";

export const ROUND_TRIP_MS = 10_000;
export const LOADING_MS = 120_000;
/** A call that hangs keeps one of Node's four pool threads, and releasing the target needs the other two. */
const MAX_STUCK = 2;
const TAIL_LENGTH = 8192;

export async function endsWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  const timer = new AbortController();
  const ended = () => true;
  const inTime = await Promise.race([work.then(ended, ended), delay(ms, false, { signal: timer.signal })]);
  timer.abort();
  return inTime;
}

export class Calls {
  /** The end of what was printed since the last call began. */
  printed = "";
  /** The watchdog's usual limit, which a slow line raises. */
  limitMs = ROUND_TRIP_MS;
  readonly library: Library;
  readonly #stuck = new Set<Export>();
  #probing = false;

  constructor(library: Library) {
    this.library = library;
  }

  /** Returns false for the answer to `linked`, which nobody else asked for. */
  hear(fragment: string): boolean {
    this.printed = (this.printed + fragment).slice(-TAIL_LENGTH);
    return !this.#probing;
  }

  make(name: Export, ...args: Argument[]): Promise<bigint> {
    return this.within(this.limitMs, name, ...args);
  }

  async within(limitMs: number, name: Export, ...args: Argument[]): Promise<bigint> {
    const call = this.unlimited(name, ...args);
    if (await endsWithin(limitMs, call)) return call;
    this.#stuck.add(name);
    const freed = () => this.#stuck.delete(name);
    call.then(freed, freed);
    throw new Refusal("overdue");
  }

  unlimited(name: Export, ...args: Argument[]): Promise<bigint> {
    // Each kind of request has one slot for its reply, which the call that hangs would take.
    if (this.#stuck.has(name) || this.#stuck.size >= MAX_STUCK) throw new Refusal("stuck");
    this.printed = "";
    return this.library.call(name, ...args);
  }

  /** Connecting returns TRUE without a link, and losing one ends a wait as a halt does. `.status` is never sent on. */
  async linked(): Promise<boolean> {
    this.printed = "";
    this.#probing = true;
    await this.library.call("run_command", ".status");
    this.#probing = false;
    return /(?:local|remote) debugging/.test(this.printed);
  }
}

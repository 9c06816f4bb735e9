import { EventEmitter, once } from "node:events";
import type { Writable } from "node:stream";
import type { Disposition } from "../../../debugger/model.ts";
import { disconnectFor } from "../disconnect.ts";
import { frame } from "../framing.ts";
import type { P } from "../protocol.ts";

/** For each step of leaving. A thread that is blocked may never report its pause. */
const PATIENCE_MS = 2000;
const DISCONNECT_MS = 10_000;
/** A process that has run this long has no stop pending. */
const QUIET_MS = 200;
/** For a step to end by itself. */
const STEP_MS = 1000;
const MAX_PENDING_STOPS = 5;
const STEPS = /^(?:next|step\w+|restartFrame)$/;
const RUNS = /^(?:continue|reverseContinue|configurationDone)$/;
const LISTS = /^set(?:Function|Instruction|Data)?Breakpoints$/;

/** Follows what the server and an adapter say, so that it can end the session in order from any point. */
export class Conversation {
  readonly #adapter: Writable;
  readonly #heard = new EventEmitter();
  /** The requests that empty each list of breakpoints that has any. */
  readonly #emptying = new Map<string, [command: string, args: object]>();
  #sequence = 0;
  #thread = 1;
  #motion: "stopped" | "running" | "stepping" = "stopped";

  constructor(adapter: Writable) {
    this.#adapter = adapter;
  }

  send(message: P.ProtocolMessage): void {
    this.#sequence = message.seq;
    this.#adapter.write(frame(message));
    if (message.type !== "request") return;
    const { command, arguments: args } = message as P.Request;
    if (STEPS.test(command)) this.#motion = "stepping";
    if (RUNS.test(command)) this.#motion = "running";
    if (!LISTS.test(command)) return;
    const { source, breakpoints = [] } = args as P.SetBreakpointsArguments;
    const list = `${command} ${source?.path}`;
    if (breakpoints.length > 0) this.#emptying.set(list, [command, { source, breakpoints: [] }]);
    else this.#emptying.delete(list);
  }

  heard(message: P.ProtocolMessage): void {
    if (message.type === "response") this.#heard.emit(`answer ${(message as P.Response).request_seq}`, message);
    const { event, body } = message as P.Event;
    if (event === "continued" && this.#motion === "stopped") this.#motion = "running";
    if (event !== "stopped") return;
    this.#motion = "stopped";
    this.#thread = body?.threadId ?? this.#thread;
    this.#heard.emit("stopped", message);
  }

  /** Returns the adapter's answer to `disconnect`, if it gives one. */
  async leave(disposition: Disposition, resumeFirst: boolean): Promise<P.ProtocolMessage | undefined> {
    const isStepping = this.#motion === "stepping";
    // A stop that comes by itself is safer than a pause, which could race with it.
    if ((isStepping || this.#emptying.size > 0) && !(await this.#stops(isStepping ? STEP_MS : QUIET_MS)))
      await this.#stopsAfter("pause", PATIENCE_MS);
    for (const [command, args] of [...this.#emptying.values()]) await this.#ask(command, args);
    for (let stops = 0; resumeFirst && stops < MAX_PENDING_STOPS; stops++)
      if (!(await this.#stopsAfter("continue", QUIET_MS))) break;
    return this.#ask("disconnect", disconnectFor(disposition), DISCONNECT_MS);
  }

  async #stopsAfter(command: "pause" | "continue", patienceMs: number): Promise<boolean> {
    await this.#ask(command, { threadId: this.#thread });
    return this.#stops(patienceMs);
  }

  async #stops(patienceMs: number): Promise<boolean> {
    return this.#motion === "stopped" || (await this.#next("stopped", patienceMs)) !== undefined;
  }

  #ask(command: string, args: object, patienceMs = PATIENCE_MS) {
    const request: P.Request = { seq: this.#sequence + 1, type: "request", command, arguments: args };
    this.send(request);
    return this.#next(`answer ${request.seq}`, patienceMs);
  }

  #next(name: string, patienceMs: number): Promise<P.ProtocolMessage | undefined> {
    return once(this.#heard, name, { signal: AbortSignal.timeout(patienceMs) }).then(
      ([message]) => message,
      () => undefined,
    );
  }
}

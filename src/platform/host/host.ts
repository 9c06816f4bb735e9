import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { RingsideError } from "../../errors.ts";
import { inheritedEnvironment } from "../environment.ts";
import type { WindowsRuntime } from "../windows.ts";
import { listenForHost } from "./listen.ts";
import { CHANNEL_VARIABLE, type Failure, type FromHost, receive, send } from "./wire.ts";

/** A first start under Wine may have to update the prefix. */
const START_TIMEOUT_MS = 60_000;

/** The native library refused a call. Its text is the library's or the target's, so it is untrusted. */
export class HostFailure extends Error {
  readonly code: number | undefined;
  readonly output: string;

  constructor({ message, code, output }: Failure) {
    super(message);
    this.code = code;
    this.output = output ?? "";
  }
}

interface Pending {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** A Windows Node process that holds a native library, so that the library's crash or hang costs one session. */
export class Host {
  onEvent: (event: unknown) => void = () => {};
  /** Called if the host ends without having been asked to. */
  onLost: () => void = () => {};
  readonly #child: ChildProcess;
  readonly #socket: Socket;
  readonly #exited: Promise<void>;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  #closing = false;

  private constructor(child: ChildProcess, exited: Promise<void>, socket: Socket) {
    this.#child = child;
    this.#exited = exited;
    this.#socket = socket;
    receive<FromHost>(socket, (message) => {
      if ("event" in message) return this.onEvent(message.event);
      const pending = this.#pending.get(message.id);
      if ("failure" in message) pending?.reject(new HostFailure(message.failure));
      else pending?.resolve(message.result);
    });
    // A launched program can inherit the socket and keep it open after the host is gone.
    void exited.then(() => socket.destroy());
    socket.resume().on("close", () => {
      if (!this.#closing) this.onLost();
      for (const pending of this.#pending.values()) pending.reject(this.#gone());
    });
  }

  /** `script` is a local path. */
  static async start(runtime: WindowsRuntime, script: string, signal: AbortSignal, retries = 1): Promise<Host> {
    const listener = await listenForHost();
    // These would have the host run, or wait for, what was meant for the server.
    const { NODE_OPTIONS: _options, NODE_V8_COVERAGE: _coverage, ...env } = inheritedEnvironment();
    const child = runtime.spawn(runtime.node, [runtime.toWindows(script)], {
      env: { ...env, [CHANNEL_VARIABLE]: JSON.stringify(listener.address) },
      stdio: "ignore",
      // It must outlive a killed server for long enough to release its target.
      detached: true,
    });
    const exited = new Promise<void>((resolve) => child.once("exit", () => resolve()).on("error", () => resolve()));
    let giveUp = () => {};
    const abandoned = new Promise<void>((resolve) => {
      giveUp = resolve;
    });
    const timer = setTimeout(giveUp, signal.aborted ? 0 : START_TIMEOUT_MS);
    signal.addEventListener("abort", giveUp);
    const socket = await Promise.race([listener.connected, exited, abandoned]);
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
    listener.close();
    if (socket) return new Host(child, exited, socket);

    const ending = child.exitCode ?? child.signalCode;
    child.kill("SIGKILL");
    if (signal.aborted) throw new RingsideError("CANCELLED", "The call was cancelled while the engine started.");
    // Under load a Wine process now and then ends as it starts. This one has done nothing yet.
    if (child.exitCode !== null && retries > 0) return Host.start(runtime, script, signal, retries - 1);
    const what = ending === null ? "did not start" : `ended as it started (${ending})`;
    throw new RingsideError("HOST_DIED", `The engine's host process ${what}.`, {
      next: "Try again; if it fails again, run `ringside-mcp setup dbgeng`.",
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get alive(): boolean {
    return !this.#socket.destroyed;
  }

  /** `signal` asks the host to cut the call short; the call still ends with whatever the host answers. */
  call(method: string, args: unknown, signal?: AbortSignal): Promise<unknown> {
    if (!this.alive) return Promise.reject(this.#gone());
    const id = ++this.#lastId;
    const cancel = () => send(this.#socket, { cancel: id });
    const answer = new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
    send(this.#socket, { id, method, args });
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    return answer.finally(() => {
      this.#pending.delete(id);
      signal?.removeEventListener("abort", cancel);
    });
  }

  /** Closes the channel, upon which the host releases its target and exits. Returns false if it had to be killed. */
  async close(graceMs: number): Promise<boolean> {
    this.#closing = true;
    this.#socket.destroy();
    let killed = false;
    const timer = setTimeout(() => {
      killed = this.#child.kill("SIGKILL");
    }, graceMs);
    await this.#exited;
    clearTimeout(timer);
    return !killed;
  }

  #gone(): RingsideError {
    return this.#closing
      ? new RingsideError("CANCELLED", "The session was closed during the call.", { next: "Open a new session." })
      : new RingsideError("HOST_DIED", "The engine's host process crashed or was killed.");
  }
}

// Starts an adapter, or connects to one, and runs the program for those that ask for a terminal.
import { once } from "node:events";
import { connect, Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import { type CallContext, settlesWithin, timeLeft, withDeadline } from "../../../base/async.ts";
import type { TcpAddress } from "../../../base/endpoint.ts";
import { messageOf, RingsideError } from "../../../base/errors.ts";
import { Logger } from "../../../base/log.ts";
import { readText } from "../../../base/text.ts";
import { overMemoryLimit, watchMemory } from "../../../os/memory-limit.ts";
import { bundledScript } from "../../../os/run.ts";
import { removeScratch } from "../../../os/scratch.ts";
import { type SupervisedOptions, SupervisedProcess } from "../../../os/watchdog/supervised-process.ts";
import type { Disposition, Output } from "../../../target/model.ts";
import type { ProxyOptions } from "../detach-proxy/main.ts";
import type { P } from "../protocol/messages.ts";
import { Connection } from "./connection.ts";

/** If the server is killed, the detach proxy and the adapter have this long to detach. */
const RELEASE_MS = 15_000;
const PROXY_EXIT_MS = 3000;
const ERRORS_KEPT = 64_000;
const RETRY_MS = 50;
const DIAGNOSTICS_KEPT = 4000;
const log = new Logger("dap");

/** How to reach an adapter for one request, and what to ask of it. */
export interface LaunchSpec {
  /** Left out where it listens already, at `address`. */
  start?: {
    command: string;
    args: string[];
    cwd?: string;
    env?: Record<string, string>;
    /** It prints where it listens, and the first group is the port. Its own streams are then the program's. */
    announces?: RegExp;
    /** It gets the program's stdin, stdout and stderr as its descriptors 3, 4 and 5. */
    programStreams?: boolean;
  };
  /** Without this or `announces`, it speaks on its stdin and stdout. */
  address?: TcpAddress;
  verb: "launch" | "attach";
  arguments: Record<string, unknown>;
  /** For these, an attached process is run until it no longer stops by itself, and only then detached from. */
  resumeBefore?: Disposition[];
  /** Of the program's output, where the adapter has chosen it. */
  encoding?: string;
  /** As for a target. */
  libraryFolders?: string[];
  /** Folders that are removed with the session. */
  scratch?: string[];
  /** What the user should know of how the adapter was chosen. Shown as debug output. */
  notices?: string[];
}

export class Transport {
  /** The end of what the adapter itself printed, for when it fails. */
  diagnostics = "";
  /** The end of the program's standard error, where we hold it. A runtime says there why it aborts. */
  lastErrors = "";
  /** How the program ends, where we started it. */
  programEnded: SupervisedProcess["ended"] | undefined;
  /** The program's standard input, where we hold it. */
  stdin: Writable | undefined;
  /** Set once the session closes, when the adapter's end is expected. */
  closing = false;
  /** Set once the adapter has passed the memory limit. */
  overLimit: RingsideError | undefined;
  readonly #processes: SupervisedProcess[] = [];
  readonly #abandon: Disposition | undefined;
  readonly #encoding: string;
  #socket: Socket | undefined;
  #detachProxy: SupervisedProcess | undefined;
  #connection: Connection | undefined;

  /** With `abandon`, the messages go through a detach proxy, which does that to the target if the server is killed. */
  constructor(
    private readonly spec: LaunchSpec,
    readonly output: (output: Output) => void,
    abandon: Disposition | undefined,
    encoding: string,
  ) {
    this.#encoding = spec.encoding ?? encoding;
    this.#abandon = abandon;
  }

  async open(call: CallContext): Promise<Connection> {
    const connection = await this.#connect(call);
    this.#connection = connection;
    connection.services.set("runInTerminal", (args: P.RunInTerminalRequestArguments) => this.#runProgram(args));
    return connection;
  }

  /** False for an adapter that was listening already, whose processes are not ours to end. */
  get ownsAdapter(): boolean {
    return this.spec.start !== undefined;
  }

  get isProxied(): boolean {
    return this.#detachProxy !== undefined;
  }

  note(text: string): void {
    log.write("debug", `The adapter printed: ${text}`);
    this.diagnostics = (this.diagnostics + text).slice(-DIAGNOSTICS_KEPT);
  }

  /** The adapter has died. Its program would run on unwatched until the close. */
  abandon(): void {
    if (!this.closing) for (const started of this.#processes) void started.end();
  }

  /** For an opening that is given up half-way, when the adapter may already hold the process. */
  async endProxy(): Promise<void> {
    this.closing = true;
    this.#detachProxy?.child.stdin?.end();
    await settlesWithin(PROXY_EXIT_MS, this.#detachProxy?.ended);
  }

  /** With `leaveRunning`, a launched program is left to run on. */
  async close(leaveRunning: boolean): Promise<void> {
    this.#socket?.destroy();
    if (leaveRunning) for (const started of this.#processes) started.release();
    await Promise.all(this.#processes.map((started) => (leaveRunning ? started.child.stdin?.end() : started.end())));
    await Promise.all((this.spec.scratch ?? []).map(removeScratch));
  }

  async #connect(call: CallContext): Promise<Connection> {
    const { start, address, scratch } = this.spec;
    if (!start) return this.#over(await this.#dial(address, call, false));
    const { command, args, announces, cwd, env } = start;
    const stdio = Array<"pipe">(start.programStreams ? 6 : 3).fill("pipe");
    const speaksOnStdio = !announces && !address;
    const { child, ended } = await (speaksOnStdio && this.#abandon
      ? this.#startProxy(this.#abandon, { command, args }, { cwd, env, scratch })
      : this.#start(command, args, { cwd, env, scratch, stdio }));
    if (this.#detachProxy) child.once("message", (pid) => this.#limitMemory(Number(pid), ended));
    else this.#limitMemory(Number(child.pid), ended);
    if (start.programStreams) {
      const [stdin, stdout, stderr] = (child.stdio.slice(3) as Socket[]).map((pipe) => pipe.on("error", () => {}));
      this.#serveAsProgram({ stdin, stdout, stderr });
    }
    for (const notice of this.spec.notices ?? []) this.output({ stream: "debug", text: `${notice}\n` });
    const note = (text: string) => this.note(text);
    const [stdin, stdout, stderr] = [child.stdin as Writable, child.stdout as Readable, child.stderr as Readable];
    readText(stderr, this.#encoding, note);
    if (speaksOnStdio) {
      // A program that inherits the pipe would keep it open.
      void ended.then(() => setTimeout(() => stdout.destroy(), RETRY_MS));
      return new Connection(stdout, stdin);
    }
    readText(stdout, this.#encoding, note);
    let port = address?.port;
    while (port === undefined) {
      const waited = await withDeadline(call, Promise.race([once(stdout, "data"), ended]));
      if (!Array.isArray(waited))
        throw new RingsideError("LAUNCH_FAILED", "The debug adapter did not start.", { detail: this.diagnostics });
      port = Number(announces?.exec(this.diagnostics)?.[1]) || undefined;
    }
    if (this.spec.verb === "launch") this.#serveAsProgram(child);
    return this.#over(await this.#dial({ host: "127.0.0.1", port }, call, true));
  }

  #limitMemory(pid: number, ended: Promise<unknown>): void {
    const stopWatching = watchMemory(pid, async () => {
      this.overLimit = overMemoryLimit("The debug adapter");
      this.#connection?.fail(this.overLimit);
      // An adapter that can still detach from its process is given the time to.
      await this.endProxy();
      await this.close(false);
    });
    void ended.then(stopWatching);
  }

  async #over(socket: Socket): Promise<Connection> {
    if (!this.#abandon) return new Connection(socket.resume(), socket);
    const { child } = await this.#startProxy(this.#abandon, socket);
    return new Connection(child.stdout as Readable, child.stdin as Writable);
  }

  async #startProxy(abandon: Disposition, adapter: Socket | ProxyOptions["start"], options: SupervisedOptions = {}) {
    const env = { ...options.env, NODE_OPTIONS: undefined };
    const stdio = ["pipe", "pipe", "pipe", "ipc"] satisfies SupervisedOptions["stdio"];
    const proxy = await this.#start(process.execPath, [bundledScript("dap-detach-proxy")], { ...options, env, stdio });
    const [socket, start] = adapter instanceof Socket ? [adapter] : [undefined, adapter];
    const message: ProxyOptions = { abandon, resumeBefore: this.spec.resumeBefore ?? [], start };
    proxy.child.send(message, socket, () => {});
    this.#detachProxy = proxy;
    return proxy;
  }

  async #dial(address: TcpAddress | undefined, call: CallContext, starting: boolean): Promise<Socket> {
    for (;;) {
      // Paused, so that a detach proxy gets the adapter's first messages.
      const socket = connect({ host: address?.host, port: address?.port ?? 0, noDelay: true }).pause();
      this.#socket = socket;
      try {
        await withDeadline(call, once(socket, "connect"));
        return socket;
      } catch (error) {
        socket.destroy();
        if (!starting || call.signal.aborted || timeLeft(call) === 0)
          throw new RingsideError("ATTACH_FAILED", "No debug adapter answers at that address.", {
            detail: `${messageOf(error)}\n${this.diagnostics}`,
            next: "Check that it is listening, and that no other client is connected to it.",
          });
        await delay(RETRY_MS);
      }
    }
  }

  async #runProgram({ args: [command = "", ...args], cwd, env }: P.RunInTerminalRequestArguments) {
    const variables = Object.fromEntries(Object.entries(env ?? {}).map(([name, value]) => [name, value ?? undefined]));
    const { child, ended } = await this.#start(command, args, { cwd: cwd || undefined, env: variables });
    this.programEnded = ended;
    this.#serveAsProgram(child);
    // A program that dies before its debugger is ready says why only here.
    if (child.stderr) readText(child.stderr, this.#encoding, (text) => this.note(text));
    return { processId: child.pid };
  }

  #serveAsProgram(child: Partial<Pick<SupervisedProcess["child"], "stdin" | "stdout" | "stderr">>): void {
    this.stdin = child.stdin ?? undefined;
    for (const stream of ["stdout", "stderr"] as const)
      if (child[stream])
        readText(child[stream], this.#encoding, (text) => {
          if (stream === "stderr") this.lastErrors = (this.lastErrors + text).slice(-ERRORS_KEPT);
          this.output({ stream, text });
        });
  }

  async #start(command: string, args: string[], options: SupervisedOptions) {
    const started = new SupervisedProcess(command, args, { ...options, graceMs: this.#abandon ? RELEASE_MS : 0 });
    log.write("info", `Started ${started.child.pid}: ${command} ${args.join(" ")}`);
    void started.ended.then((code) => log.write("info", `${started.child.pid} has ended with ${code}`));
    this.#processes.push(started);
    if (started.child.pid !== undefined) return started;
    throw new RingsideError("LAUNCH_FAILED", "The debug adapter could not be started.", {
      detail: messageOf(await started.ended),
    });
  }
}

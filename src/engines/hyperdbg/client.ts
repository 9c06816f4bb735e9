// The server's end of the host: one call at a time, each with the text that it printed.
import { type CallContext, Mutex, settlesWithin, withDeadline } from "../../base/async.ts";
import { EngineRefusal, hasCode, RingsideError } from "../../base/errors.ts";
import { LineSplitter } from "../../base/strings.ts";
import { Host } from "../../os/host/host.ts";
import { bridgeTo } from "../../os/link/bridge.ts";
import { windowsRuntime } from "../../os/windows.ts";
import type { Disposition } from "../../target/model.ts";
import { MAX_COMMAND_OUTPUT } from "../common/replies.ts";
import { refuseEndMarker } from "./end-marker.ts";
import { locateKoffi, locateLibrary, withAddress } from "./locate.ts";
import { describeRelease, explainProblem, recovery } from "./problems.ts";
import { type HostEvent, type Methods, POOL_THREADS, PROBLEMS, type Released } from "./protocol.ts";
import { newMark } from "./reports.ts";
import { type Connection, type HyperDbgSettings, halts, unixLinkOf } from "./settings.ts";
import { failureIn, SCRIPT_FAILED } from "./text.ts";

const MAX_LINE = 16_384;
/** A line without its end is passed on after this long. */
const LINE_END_MS = 100;
/** The host is not killed at this point: it may yet release the machine. */
const RELEASE_MS = 40_000;
const EXIT_MS = 5000;
const [RECHECKS, RECHECK_MS] = [5, 500];
const LINK_CLOSED = "the remote connection is closed";

export interface Answer<Name extends keyof Methods> {
  value: ReturnType<Methods[Name]>;
  lines: string[];
}

export class HyperDbgClient {
  /** Lines that belong to no call: what hooks print. */
  onOutput: (line: string) => void = () => {};
  onReport: (report: string) => void = () => {};
  /** Around the reports of our own scripts. */
  readonly mark = newMark();
  /** `cause` is in our own words. */
  onLost: (cause: string) => void = () => {};
  /** A script has been sent. One that prints no line end shows in no line of its own. */
  mayHaveHooks = false;
  readonly #oneAtATime = new Mutex();
  #listener: ((line: string) => void) | undefined;
  readonly #lines = new LineSplitter();
  #lineEnd: NodeJS.Timeout | undefined;
  #recheck: NodeJS.Timeout | undefined;
  #closing: Promise<{ released: Released; words: string }> | undefined;

  private constructor(
    private readonly host: Host,
    readonly connection: Connection,
  ) {
    host.onEvent = (sent) => {
      const event = sent as HostEvent;
      if (typeof event === "string") this.#receive(event);
      else this.onReport(event.report);
    };
    host.onLost = (cause) => this.#lose(cause ?? "HyperDbg's library crashed, or its host process was killed.");
  }

  static async start(settings: HyperDbgSettings, abandon: Disposition, call: CallContext): Promise<HyperDbgClient> {
    const library = locateLibrary(settings);
    const connection = await withAddress(settings.connection);
    const runtime = windowsRuntime();
    const paths = { koffi: runtime.toWindows(locateKoffi()), library: runtime.toWindows(library) };
    call.progress("Loading HyperDbg");
    const client = new HyperDbgClient(
      await Host.start(runtime, "hyperdbg-host", call.signal, { UV_THREADPOOL_SIZE: `${POOL_THREADS}` }),
      connection,
    );
    try {
      const unix = unixLinkOf(connection);
      const bridge = unix && (await bridgeTo(unix, client.host, true));
      // Nothing is connected yet, so a close need not wait for the library.
      await withDeadline(call, client.call("load", { ...paths, connection, abandon, mark: client.mark, bridge }));
      return client;
    } catch (error) {
      await client.host.close(EXIT_MS);
      throw error;
    }
  }

  get halts(): boolean {
    return halts(this.connection);
  }

  /** `listen` takes each line as it comes, in place of the answer's `lines`. */
  call<Name extends keyof Methods>(
    method: Name,
    args: Parameters<Methods[Name]>[0],
    listen?: (line: string) => void,
  ): Promise<Answer<Name>> {
    return this.#oneAtATime.run(async () => {
      if (this.halts && method !== "load") refuseEndMarker(...Object.values(args));
      this.mayHaveHooks ||= "text" in args && !("quiet" in args && args.quiet) && /\bscript\b/.test(String(args.text));
      // What a hook has printed without a line end is no part of this call's first line.
      this.#endLine();
      const lines: string[] = [];
      let size = 0;
      this.#listener =
        listen ??
        ((line) => {
          size += line.length + 1;
          if (size <= MAX_COMMAND_OUTPUT) lines.push(line);
        });
      try {
        const value = (await this.host.call(method, args).finally(() => this.#endLine())) as Answer<Name>["value"];
        return { value, lines };
      } catch (error) {
        throw this.#explain(error, lines);
      } finally {
        this.#listener = undefined;
      }
    });
  }

  /** For an export that prints only when it fails. In VMI anything else came from a hook meanwhile. */
  async value<Name extends keyof Methods>(method: Name, args: Parameters<Methods[Name]>[0]) {
    const { value, lines } = await this.call(method, args);
    const failure = failureIn(lines) ?? (this.halts ? lines.find((line) => SCRIPT_FAILED.test(line)) : undefined);
    if (!this.halts && failure === undefined) for (const line of lines) this.onOutput(line);
    return { value, failure };
  }

  /** A command of our own. Returns the lines that fit `own`; in VMI the others came from a hook meanwhile. */
  async query(text: string, own: RegExp, quiet = false): Promise<{ lines: string[]; failure: string | undefined }> {
    const { lines } = await this.call("command", { text, quiet });
    const others = lines.filter((line) => line.trim() !== "" && !own.test(line));
    return { lines: lines.filter((line) => own.test(line)), failure: this.passOn(others) };
  }

  /** For what a command printed besides its answer. Returns its failure, if it has one. */
  passOn(others: string[]): string | undefined {
    const failure = failureIn(others);
    if (!this.halts) for (const line of others) if (!failure?.split("\n").includes(line)) this.onOutput(line);
    return failure;
  }

  /** Does not queue. */
  async breakIn(): Promise<void> {
    await this.host.call("breakIn", {});
  }

  /** Does not queue, and never fails. */
  close(disposition: Disposition) {
    this.#closing ??= (async () => {
      const answer = (this.host.call("release", { disposition }) as Promise<Released>)
        .catch((): Released => "failed")
        .then((released) => this.host.close(EXIT_MS).then(() => released));
      const released = (await settlesWithin(RELEASE_MS, answer)) ? await answer : "failed";
      return { released, words: describeRelease(released, this.connection) };
    })();
    return this.#closing;
  }

  /** The library says that the link has closed a moment before it takes it for closed. */
  #checkLink(times: number): void {
    clearTimeout(this.#recheck);
    if (this.#closing || !this.host.alive) return;
    if (!this.#listener) this.call("prompt", {}).catch(() => {});
    if (times > 0) this.#recheck = setTimeout(() => this.#checkLink(times - 1), RECHECK_MS).unref();
  }

  #lose(what: string): void {
    if (!this.#closing) this.onLost(`${what} ${recovery(this.connection)}`);
  }

  #explain(error: unknown, lines: string[]): unknown {
    if (hasCode(error, "HOST_DIED"))
      return new RingsideError("HOST_DIED", error.message, { next: recovery(this.connection) });
    if (!(error instanceof EngineRefusal)) return error;
    const detail = [error.detail, ...lines].join("\n");
    const problem = PROBLEMS[error.status ?? -1];
    if (!problem) return new RingsideError("ENGINE_FAILED", "The call into HyperDbg failed.", { detail });
    // Over the network, silence is the only sign of a lost link.
    if (problem === "link lost" || (problem === "overdue" && this.connection.mode === "network")) {
      const lost = "The link to the machine was lost.";
      this.#lose(lost);
      return new RingsideError("HOST_DIED", lost, { next: recovery(this.connection) });
    }
    return explainProblem(problem, this.connection, detail);
  }

  #receive(text: string): void {
    // The library says so at any time. A script can say it too, so a call finds out.
    if (this.halts && !this.#listener && text.includes(LINK_CLOSED)) this.#checkLink(RECHECKS);
    for (const line of this.#lines.push(text)) (this.#listener ?? this.onOutput)(line.replace(/\r$/, ""));
    clearTimeout(this.#lineEnd);
    if (this.#lines.pending.length > MAX_LINE) this.#endLine();
    else if (this.#lines.pending)
      this.#lineEnd = setTimeout(() => this.#listener ?? this.#endLine(), LINE_END_MS).unref();
  }

  #endLine(): void {
    if (this.#lines.pending) this.#receive("\n");
  }
}

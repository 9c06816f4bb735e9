import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, watch } from "node:fs";
import { basename, join } from "node:path";
import { settlesWithin } from "../../../base/async.ts";
import { isLoopback, parseEndpoint } from "../../../base/endpoint.ts";
import { messageOf } from "../../../base/errors.ts";
import { readText } from "../../../base/text.ts";
import { bundledScript, feedStdin, inheritedEnvironment } from "../../../os/run.ts";
import { removeScratch } from "../../../os/scratch.ts";
import { SupervisedProcess } from "../../../os/watchdog/supervised-process.ts";
import { system32 } from "../../../os/windows-registry.ts";
import type { Stdin } from "../../../target/capabilities.ts";
import type { Disposition, Output } from "../../../target/model.ts";
import { ALREADY_ENDED, OUTCOMES } from "../../common/replies.ts";
import { ALONE_VARIABLE, FOLDER_VARIABLE, PRELOAD_NAME, TOKEN_ENDING } from "./names.ts";

const BANNERS =
  /(?:Debugger (?:listening|ending) on ws:\S+|For help, see: \S+inspector\S*|For help, see: \S+debugging|Debugger attached\.|Waiting for the debugger to disconnect\.\.\.)\r?\n/g;
/** Some file systems report no changes. */
const POLL_MS = 250;
/** A descendant may hold the streams open after the program has ended. */
const DRAIN_MS = 200;

const NOT_DEBUGGED = "The command started no Node process, so nothing in it was debugged.\n";

export interface Announcement {
  pid: number;
  url: string;
  script?: string;
  commandLine?: string;
}

export interface ProgramParts {
  command: string;
  args: string[];
  shell: boolean;
  /** Whether the processes that a debugged one starts are debugged too. */
  follows: boolean;
  cwd: string | undefined;
  env: Record<string, string>;
  /** A private folder, which is removed at the end. */
  folder: string;
  encoding: string;
  output(output: Output): void;
  announced(process: Announcement): void;
  /** For the output, once it has ended. */
  lastWords(): string | undefined;
}

/** A launched command, in which every Node process waits for its debugger. */
export class Program implements Stdin {
  readonly exitCode: Promise<number>;
  readonly #process: SupervisedProcess;
  readonly #stopWatching: () => void;
  #sawNode = false;

  constructor(private readonly parts: ProgramParts) {
    const { folder } = parts;
    const preload = JSON.stringify(bundledScript(basename(PRELOAD_NAME, ".cjs")));
    // Published on stderr alone, an inspector's address cannot be asked of it by other users of the machine.
    const own = parts.env.NODE_OPTIONS ?? inheritedEnvironment().NODE_OPTIONS ?? "";
    const NODE_OPTIONS = `--require ${preload} --inspect-publish-uid=stderr ${own}`.trim();
    const env = {
      ...parts.env,
      NODE_OPTIONS,
      [FOLDER_VARIABLE]: folder,
      ...(!parts.follows && { [ALONE_VARIABLE]: "1" }),
    };
    const watcher = watch(folder, () => this.#readAnnouncements()).on("error", () => {});
    const timer = setInterval(() => this.#readAnnouncements(), POLL_MS);
    this.#stopWatching = () => {
      watcher.close();
      clearInterval(timer);
    };
    this.#process = new SupervisedProcess(parts.command, parts.args, {
      cwd: parts.cwd,
      // A client may start the server without COMSPEC, and a bare cmd.exe is sought in the project first.
      shell: parts.shell && (process.platform !== "win32" || join(system32(), "cmd.exe")),
      env,
      scratch: [folder],
    });
    const { child, ended } = this.#process;
    for (const stream of ["stdout", "stderr"] as const)
      if (child[stream])
        readText(child[stream], parts.encoding, (text) =>
          parts.output({ stream, text: stream === "stderr" ? text.replace(BANNERS, "") : text }),
        );
    const drained = once(child, "close").catch(() => {});
    this.exitCode = ended.then(async (code) => {
      if (typeof code !== "number") parts.output({ stream: "stderr", text: `${messageOf(code)}\n` });
      await settlesWithin(DRAIN_MS, drained);
      const text = parts.lastWords() ?? (parts.shell && !this.#sawNode ? NOT_DEBUGGED : undefined);
      if (text) parts.output({ stream: "log", text });
      return typeof code === "number" ? code : 127;
    });
  }

  async write(text: string, close: boolean): Promise<void> {
    feedStdin(this.#process.child.stdin, text, close);
  }

  async close(disposition: Disposition): Promise<string> {
    const { exitCode, signalCode } = this.#process.child;
    this.#stopWatching();
    if (disposition === "terminate") await this.#process.end();
    else if (disposition === "suspend") await this.#process.suspend();
    this.#process.release();
    await removeScratch(this.parts.folder);
    if (exitCode !== null || signalCode !== null) return ALREADY_ENDED;
    if (disposition === "terminate") return OUTCOMES.terminate;
    return disposition === "suspend" && process.platform !== "win32"
      ? "The process was left suspended."
      : OUTCOMES.resume;
  }

  #readAnnouncements(): void {
    const { folder, announced } = this.parts;
    try {
      for (const name of readdirSync(folder).filter((one) => one.endsWith(".json"))) {
        const text = readFileSync(join(folder, name), "utf8");
        rmSync(join(folder, name));
        const announcement: Announcement = JSON.parse(text);
        this.#sawNode = true;
        // A package manager gives no address, and only this is done for it.
        this.#process.adopt({ pid: announcement.pid, token: join(folder, `${announcement.pid}${TOKEN_ENDING}`) });
        // The program can write here too, and must not send us elsewhere.
        const endpoint = parseEndpoint(String(announcement.url).replace(/\/\/(?:0\.0\.0\.0|\[::\]):/, "//127.0.0.1:"));
        if (endpoint.scheme === "ws" && isLoopback(endpoint)) announced(announcement);
      }
    } catch {
      // The folder has gone with the session, or held something else.
    }
  }
}

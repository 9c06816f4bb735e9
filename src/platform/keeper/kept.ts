import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";
import { inheritedEnvironment } from "../environment.ts";
import { endTree, stopTree, TREE_VARIABLE, type Tree } from "./tree.ts";

export interface Charge extends Tree {
  graceMs: number;
  scratch: string[];
}

export interface KeptOptions extends Omit<SpawnOptions, "detached"> {
  /** If the server is killed, the tree has this long to end by itself, as a debugger must to let go of its target. */
  graceMs?: number;
  /** Folders to remove after that. */
  scratch?: string[];
}

let keeper: ChildProcess | undefined;

function tellKeeper(message: Charge | { drop: string }): void {
  if (!keeper?.stdin?.writable) {
    const { NODE_OPTIONS: _options, ...env } = inheritedEnvironment();
    const script = fileURLToPath(new URL("keeper.cjs", import.meta.url));
    keeper = spawn(process.execPath, [script], {
      env,
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      windowsHide: true,
    });
    keeper.on("error", () => {}).unref();
    (keeper.stdin as Socket).on("error", () => {}).unref();
  }
  keeper.stdin?.write(`${JSON.stringify(message)}\n`);
}

/** A child process whose whole tree ends with `end`, or with the server, however that ends. */
export class KeptProcess {
  readonly child: ChildProcess;
  /** Resolves with the exit code (128 plus the signal's number for a signal), or with the error if it did not start. */
  readonly ended: Promise<number | Error>;
  #charge: Charge | undefined;

  /** `options.env` is added to what a launched program inherits. */
  constructor(command: string, args: readonly string[], { graceMs = 0, scratch = [], ...options }: KeptOptions = {}) {
    const mark = crypto.randomUUID();
    const env = { ...inheritedEnvironment(), ...options.env, [TREE_VARIABLE]: mark };
    // On Windows a child that is not detached would be killed with the server, before it could let go of anything.
    const detached = process.platform !== "win32" || graceMs > 0;
    const child = spawn(command, args, { windowsHide: true, ...options, env, detached });
    this.child = child;
    this.ended = new Promise((resolve) => {
      child.on("error", resolve).once("exit", (code, signal) => {
        if (child.pid !== undefined) this.forget(child.pid);
        resolve(code ?? 128 + (signal ? constants.signals[signal] : 0));
      });
    });
    child.stdin?.on("error", () => {});
    if (child.pid !== undefined) this.#update({ mark, pids: [child.pid], group: child.pid, graceMs, scratch });
  }

  /** Counts in a process that the child has started, for systems on which it cannot be found once the child is gone. */
  adopt(pid: number): void {
    if (this.#charge) this.#update({ ...this.#charge, pids: [...this.#charge.pids, pid] });
  }

  /** That process has ended. */
  forget(pid: number): void {
    if (this.#charge) this.#update({ ...this.#charge, pids: this.#charge.pids.filter((other) => other !== pid) });
  }

  async end(): Promise<void> {
    if (!this.#charge) return;
    endTree(this.#charge);
    this.release();
    await this.ended;
  }

  /** Windows has no such signal. */
  suspend(): void {
    if (this.#charge && process.platform !== "win32") stopTree(this.#charge);
  }

  /** Leaves the tree to run on by itself. */
  release(): void {
    if (this.#charge) tellKeeper({ drop: this.#charge.mark });
    this.#charge = undefined;
  }

  #update(charge: Charge): void {
    this.#charge = charge;
    tellKeeper(charge);
  }
}

// The server's end of the keeper, a process that tidies up if the server is killed.
import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { fileURLToPath } from "node:url";
import { inheritedEnvironment } from "../environment.ts";
import type { Tree } from "./tree.ts";

export interface Charge extends Tree {
  graceMs: number;
  scratch: string[];
}

export interface Errand {
  mark: string;
  /** A bundled script that exports `carryOut(orders)`. */
  script: string;
  orders: unknown;
}

/** A later message with the same mark replaces the earlier one. */
export type KeeperMessage = Charge | Errand | { drop: string };

let keeper: ChildProcess | undefined;

export function bundledScript(name: string): string {
  return fileURLToPath(new URL(`${name}.cjs`, import.meta.url));
}

export function tellKeeper(message: KeeperMessage): void {
  if (!keeper?.stdin?.writable) {
    const { NODE_OPTIONS: _options, ...env } = inheritedEnvironment();
    keeper = spawn(process.execPath, [bundledScript("keeper")], {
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

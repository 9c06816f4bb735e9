// A kernel's link, and leaving it. This is the host's work, as it must also be done when the server has been killed.
import { setTimeout as delay } from "node:timers/promises";
import type { Disposition } from "../../../debugger/model.ts";
import { type KernelAttach, STATUS } from "../addon.ts";
import type { HostedEngine } from "./engine.ts";
import { Relay } from "./relay.ts";

/** DEBUG_END_*. Only a detach sends the kernel on. */
const END = { passive: 0, detach: 2 };
/** The engine's own driver, through which it reads the local kernel. */
const LOCAL_DEVICE = "\\\\.\\kldbgdrv";
const WATCH_EVERY_MS = 250;
/** A kernel that has not spoken yet may be answering the first break-in just now. */
const FIRST_ANSWER_MS = 1500;

export class HostedKernel {
  readonly #engine: HostedEngine;
  readonly #attach: KernelAttach;
  readonly #lose: () => void;
  #relay: Relay | undefined;
  #attached = false;

  /** `lose` ends the host: nothing else frees an engine whose link has gone. */
  constructor(engine: HostedEngine, attach: KernelAttach, lose: () => void) {
    this.#engine = engine;
    this.#attach = attach;
    this.#lose = lose;
  }

  /** Returns once the engine has the link, which for a pipe or socket is when its other end exists. */
  async connect(): Promise<void> {
    const { connection } = this.#attach;
    let text: string | undefined;
    let paths = [LOCAL_DEVICE];
    if (connection.kind === "direct") [text, paths] = [connection.text, connection.devices];
    if (connection.kind === "stream") {
      const relay = new Relay(connection.stream);
      this.#relay = relay;
      relay.onDrop = () => this.#dropped(relay, connection.stream.reconnect);
      [text, paths] = [await relay.listen(), [relay.pipe]];
      await relay.dial();
    }
    await this.#engine.call("permitPaths", { paths });
    await this.#engine.call("attachKernel", { connection: text });
    this.#attached = true;
    setInterval(() => this.#watch(), WATCH_EVERY_MS);
  }

  /** Returns false if there was no kernel to leave. Unlike a process, a kernel queues no hits, so none are drained. */
  async release(disposition: Disposition): Promise<boolean> {
    const engine = this.#engine;
    if (!this.#attached) return false;
    if (this.#attach.connection.kind === "local") {
      await engine.standStill();
      await engine.call("endSession", { flags: END.passive });
      return true;
    }
    const still = engine.standStill().then(() => true);
    if (!(await Promise.race([still, delay(FIRST_ANSWER_MS)])) && !engine.hadEvent && !this.#relay?.heard) return false;
    await still;
    if ((await engine.call("lastEvent", {})).status === STATUS.noDebuggee) return false;
    await engine.call("execute", { command: "bc *", limit: 1000 });
    await engine.call("endSession", { flags: disposition === "resume" ? END.detach : END.passive });
    return true;
  }

  #dropped(relay: Relay, reconnect: boolean): void {
    const engine = this.#engine;
    if (!relay.heard || (reconnect && engine.targetRuns)) {
      const impatient = relay.heard ? setTimeout(this.#lose, this.#attach.patienceMs) : undefined;
      relay.redial().then(() => clearTimeout(impatient), this.#lose);
    } else this.#lose();
  }

  /** A serial line or KDNET gives no sign of its end but silence. */
  #watch(): void {
    if (this.#engine.hadEvent && this.#engine.unansweredMs > this.#attach.patienceMs) this.#lose();
  }
}

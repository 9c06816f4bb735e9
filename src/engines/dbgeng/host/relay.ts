import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import type { Stream } from "../kernel/connection.ts";

const REDIAL_MS = 250;
const KEEP_ALIVE_MS = 10_000;

/** Carries a kernel's pipe or socket to the engine, which can neither wait for one nor tell when it has ended. */
export class Relay {
  readonly pipe = `\\\\.\\pipe\\ringside-${crypto.randomUUID()}`;
  /** The kernel has sent something. */
  heard = false;
  onDrop = () => {};
  readonly #stream: Stream;
  #kernel: Socket | undefined;
  #engine: Socket | undefined;

  constructor(stream: Stream) {
    this.#stream = stream;
  }

  /** Returns the connection string for the engine. */
  async listen(): Promise<string> {
    const server = createServer((engine) => {
      server.close();
      this.#engine = engine.on("error", () => {}).on("data", (bytes) => this.#kernel?.write(bytes));
    });
    await once(server.listen(this.pipe), "listening");
    return `com:pipe,port=${this.pipe}${this.#stream.options}`;
  }

  /** Tries until the other end is there. Fails only where waiting cannot help. */
  async dial(): Promise<void> {
    for (;;) {
      const socket = connect({ ...this.#stream.address, noDelay: true });
      try {
        await once(socket, "connect");
        return this.#adopt(socket);
      } catch (error) {
        if (["EACCES", "EPERM", "ENOTFOUND"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
        await delay(REDIAL_MS);
      }
    }
  }

  #adopt(socket: Socket): void {
    this.#kernel = socket;
    if ("port" in this.#stream.address) socket.setKeepAlive(true, KEEP_ALIVE_MS);
    socket.on("error", () => {});
    socket.on("data", (bytes) => {
      this.heard = true;
      // What comes before the engine listens is sent again after its reset.
      this.#engine?.write(bytes);
    });
    socket.on("close", () => {
      this.#kernel = undefined;
      this.onDrop();
    });
  }

  async redial(): Promise<void> {
    await delay(REDIAL_MS);
    await this.dial();
  }
}

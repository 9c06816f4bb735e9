// JSON-RPC on a socket, one message a line.
import { connect, type Socket } from "node:net";
import { z } from "zod";
import { RingsideError } from "../../errors.ts";
import type { Address } from "./address.ts";

const MAX_MESSAGE_CHARS = 32 * 1024 * 1024;
const FLUSH_MS = 1000;

const Reply = z.object({
  id: z.unknown().optional(),
  method: z.string().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

export class Rpc {
  onLost: ((cause: string) => void) | undefined;
  connected = false;
  readonly #socket: Socket;
  readonly #pending = new Map<unknown, { resolve(result: unknown): void; reject(error: Error): void }>();
  #partial = "";
  #lastId = 0;
  #lost: RingsideError | undefined;

  constructor(address: Address) {
    this.#socket = connect(address).setNoDelay().setEncoding("utf8");
    this.#socket.on("connect", () => {
      this.connected = true;
    });
    this.#socket.on("data", (chunk: string) => this.#read(chunk));
    this.#socket.on("error", (error) => this.#lose("The connection to LLDB failed.", error.message));
    this.#socket.on("close", () => this.#lose("LLDB closed the connection."));
  }

  request(method: string, params: object = {}): Promise<unknown> {
    if (this.#lost) return Promise.reject(this.#lost);
    const id = ++this.#lastId;
    this.#send({ id, method, params });
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
  }

  notify(method: string): void {
    this.#send({ method });
  }

  /** What was already sent still reaches LLDB. */
  close(): void {
    this.onLost = undefined;
    this.#lose("The connection to LLDB was closed.");
  }

  #send(message: object): void {
    if (!this.#lost) this.#socket.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #read(chunk: string): void {
    if (this.#lost) return;
    const lines = chunk.split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) this.#receive(line);
    if (this.#partial.length > MAX_MESSAGE_CHARS) this.#lose("LLDB sent a message of more than 32 MB.");
  }

  #receive(line: string): void {
    let reply: z.infer<typeof Reply>;
    try {
      reply = Reply.parse(JSON.parse(line));
    } catch {
      this.#lose("The other end does not speak LLDB's protocol.");
      return;
    }
    if (reply.method !== undefined) return;
    const waiter = this.#pending.get(reply.id);
    this.#pending.delete(reply.id);
    if (reply.error)
      waiter?.reject(new RingsideError("ENGINE_FAILED", "LLDB refused the request.", { detail: reply.error.message }));
    else waiter?.resolve(reply.result);
  }

  #lose(cause: string, detail?: string): void {
    if (this.#lost) return;
    this.#lost = new RingsideError("HOST_DIED", cause, { detail });
    this.#partial = "";
    if (this.connected) this.#socket.end().unref();
    setTimeout(() => this.#socket.destroy(), this.connected ? FLUSH_MS : 0).unref();
    this.onLost?.(cause);
    for (const { reject } of this.#pending.values()) reject(this.#lost);
    this.#pending.clear();
  }
}

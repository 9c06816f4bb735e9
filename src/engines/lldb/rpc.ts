// JSON-RPC on a socket, one message a line. A request is sent only when the last is answered: of several that arrive
// together, LLDB 21 handles one and leaves the rest until more bytes come.
import { connect, type Socket } from "node:net";
import { z } from "zod";
import { RingsideError } from "../../errors.ts";
import type { Address } from "./address.ts";

const MAX_MESSAGE_CHARS = 32 * 1024 * 1024;

const Reply = z.object({
  id: z.unknown().optional(),
  method: z.string().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

interface Request {
  message: { id: number; method: string; params: object };
  resolve(result: unknown): void;
  reject(error: Error): void;
}

export class Rpc {
  onLost: ((cause: string) => void) | undefined;
  connected = false;
  readonly #socket: Socket;
  /** The first has been sent. */
  readonly #pending: Request[] = [];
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
    return new Promise((resolve, reject) => {
      const message = { id: ++this.#lastId, method, params };
      if (this.#pending.push({ message, resolve, reject }) === 1) this.#sendNext();
    });
  }

  close(): void {
    this.onLost = undefined;
    this.#lose("The connection to LLDB was closed.");
  }

  /** Gives a busy LLDB time to get to the last requests, without keeping the server alive. */
  closeAfter(work: Promise<unknown>, ms: number): void {
    this.#socket.unref();
    const timer = setTimeout(() => this.close(), ms).unref();
    const close = () => {
      clearTimeout(timer);
      this.close();
    };
    work.then(close, close);
  }

  #sendNext(): void {
    const [next] = this.#pending;
    if (next) this.#socket.write(`${JSON.stringify({ jsonrpc: "2.0", ...next.message })}\n`);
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
    if (reply.method !== undefined || reply.id !== this.#pending[0]?.message.id) return;
    const waiter = this.#pending.shift();
    this.#sendNext();
    if (reply.error)
      waiter?.reject(new RingsideError("ENGINE_FAILED", "LLDB refused the request.", { detail: reply.error.message }));
    else waiter?.resolve(reply.result);
  }

  #lose(cause: string, detail?: string): void {
    if (this.#lost) return;
    this.#lost = new RingsideError("HOST_DIED", cause, { detail });
    this.#partial = "";
    this.#socket.destroy();
    this.onLost?.(cause);
    for (const { reject } of this.#pending.splice(0)) reject(this.#lost);
  }
}

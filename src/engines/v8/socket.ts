import { once } from "node:events";
import WebSocket from "ws";
import { messageOf, RingsideError } from "../../errors.ts";
import { type Job, timeLeft } from "../../platform/job.ts";
import { Channel, type Message } from "./channel.ts";

const MAX_MESSAGE_BYTES = 256 * 2 ** 20;
/** How long after the last real message more may be expected. Linux holds an acknowledgement back for 40 ms. */
const EXCHANGE_MS = 40;
const NUDGE_ID = 2 ** 31 - 1;
const NUDGE = JSON.stringify({ id: NUDGE_ID, method: "Runtime.getIsolateId" });

/**
 * Node's inspector sends nothing more until what it last sent is acknowledged, and the system acknowledges at once only
 * along with data. With `nudges`, every message is therefore answered by a call that does nothing.
 */
export async function connectInspector(url: string, job: Job, nudges: boolean): Promise<Channel> {
  const socket = new WebSocket(url, { perMessageDeflate: false, maxPayload: MAX_MESSAGE_BYTES });
  socket.on("error", () => {});
  try {
    await once(socket, "open", {
      signal: AbortSignal.any([job.signal, AbortSignal.timeout(Math.ceil(timeLeft(job)))]),
    });
  } catch (error) {
    socket.terminate();
    throw new RingsideError("ATTACH_FAILED", "No inspector answers at that address.", {
      detail: messageOf(error),
      next: "Start the program with --inspect, or the browser with --remote-debugging-port.",
    });
  }
  let activeAt = 0;
  let timer: NodeJS.Timeout | undefined;
  const nudge = () => {
    clearTimeout(timer);
    if (nudges && performance.now() - activeAt < EXCHANGE_MS) socket.send(NUDGE, () => {});
  };
  const channel = new Channel({
    write(message) {
      activeAt = performance.now();
      clearTimeout(timer);
      socket.send(JSON.stringify(message), () => {});
    },
    close: () => socket.terminate(),
  });
  socket.on("close", () => channel.close());
  socket.on("message", (data) => {
    const message = parse(data.toString());
    clearTimeout(timer);
    timer = setTimeout(nudge, 1);
    if (!message || message.id === NUDGE_ID) return;
    activeAt = performance.now();
    if (message.method !== "Debugger.scriptParsed") nudge();
    channel.receive(message);
  });
  return channel;
}

export function parse(text: string): Message | undefined {
  try {
    return JSON.parse(text) ?? undefined;
  } catch {
    return undefined;
  }
}

import type { ChildProcess } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import { Channel, MAX_MESSAGE_BYTES, parseMessage } from "../channel.ts";

/** With --remote-debugging-pipe a browser reads descriptor 3 and writes 4. Each message ends with NUL. */
export function pipeChannel(child: ChildProcess): Channel {
  const [to, from] = [child.stdio[3] as Writable, child.stdio[4] as Readable];
  const channel = new Channel({
    write: (message) => void to.write(`${JSON.stringify(message)}\0`),
    close: () => void to.destroy(),
  });
  for (const stream of [to, from]) stream.on("error", () => {}).on("close", () => channel.close());
  let unfinished = "";
  from.setEncoding("utf8").on("data", (text: string) => {
    const [first, ...others] = text.split("\0");
    const messages = [unfinished + first, ...others];
    unfinished = messages.pop() ?? "";
    for (const message of messages) channel.receive(parseMessage(message) ?? {});
    if (unfinished.length > MAX_MESSAGE_BYTES) from.destroy();
  });
  return channel;
}

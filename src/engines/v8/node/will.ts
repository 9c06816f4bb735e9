// Ends or suspends a process that we attached to: on close, or from the keeper if the server was killed.
import { backgroundJob } from "../../../platform/job.ts";
import type { Channel } from "../channel.ts";
import { connectInspector } from "../socket.ts";

const CONNECT_MS = 10_000;
const SILENCE_MS = 1000;

export interface Orders {
  url: string;
  disposition: "terminate" | "suspend";
}

/** The process sends the signal itself, as its id may be one of another machine. Returns whether it fell silent. */
export function signalItself(channel: Channel, disposition: Orders["disposition"]): Promise<boolean> {
  const expression = `process.kill(process.pid, "${disposition === "terminate" ? "SIGKILL" : "SIGSTOP"}")`;
  return channel.sendRaw("Runtime.evaluate", { expression }, SILENCE_MS).then(
    () => false,
    () => true,
  );
}

export async function carryOut({ url, disposition }: Orders): Promise<void> {
  await signalItself(await connectInspector(url, backgroundJob(CONNECT_MS), false), disposition);
}

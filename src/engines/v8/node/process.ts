import { orElse } from "../channel.ts";
import { type IsolateParts, IsolateTarget } from "../target.ts";
import { followWorkers } from "./workers.ts";

/** A Node process, with its workers. `exitCode` gives the code once the connection has closed. */
export async function nodeTarget(parts: IsolateParts, exitCode: () => Promise<number>): Promise<IsolateTarget> {
  const { channel } = parts;
  const target = new IsolateTarget(parts);
  // Node does not exit while a debugger is connected.
  channel.on("NodeRuntime.waitingForDisconnect", () => channel.close());
  void channel.closed.then(exitCode).then((code) => target.execution.end({ kind: "exited", code }));
  await Promise.all([
    target.enable(),
    channel.send("NodeRuntime.notifyWhenWaitingForDisconnect", { enabled: true }).catch(orElse(undefined)),
    followWorkers(parts),
  ]);
  return target;
}

import { basename } from "node:path";
import { Channel, orElse, parseMessage } from "../channel.ts";
import { type IsolateParts, IsolateTarget } from "../target.ts";

/** Makes each worker thread a child session. Its messages are tunnelled through its process's connection. */
export async function followWorkers(parts: IsolateParts): Promise<void> {
  const { channel: parent } = parts;
  const tunnels = new Map<string, Channel>();
  parent.on("NodeWorker.receivedMessageFromWorker", ({ sessionId, message }) =>
    tunnels.get(sessionId)?.receive(parseMessage(message) ?? {}),
  );
  parent.on("NodeWorker.detachedFromWorker", ({ sessionId }) => tunnels.get(sessionId)?.close());
  void parent.closed.then(() => {
    for (const tunnel of [...tunnels.values()]) tunnel.close();
  });
  parent.on("NodeWorker.attachedToWorker", ({ sessionId, workerInfo }) => {
    const post = (message: object) =>
      parent.send("NodeWorker.sendMessageToWorker", { sessionId, message: JSON.stringify(message) }).catch(() => {});
    const channel = new Channel({
      write: (message) => void post(message),
      close() {
        tunnels.delete(sessionId);
        void post({ id: 0, method: "Runtime.runIfWaitingForDebugger" });
        parent.send("NodeWorker.detach", { sessionId }).catch(() => {});
      },
    });
    tunnels.set(sessionId, channel);
    // Node runs module hooks, such as tsx's, in a worker of its own.
    if (workerInfo.url.startsWith("node:")) return channel.close();
    void parts.listener.child(async (listener) => {
      const info = { ...parts.info, description: `worker ${basename(workerInfo.url)}` };
      const target = new IsolateTarget({ ...parts, channel, listener, info, release: undefined });
      void channel.closed.then(() => target.execution.end({ kind: "exited", code: undefined }));
      await target.enable();
      target.holdAtEntry();
      return target;
    });
  });
  await parent.send("NodeWorker.enable", { waitForDebuggerOnStart: true }).catch(orElse(undefined));
}

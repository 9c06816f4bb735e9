import { orElse } from "../channel.ts";
import { type IsolateParts, IsolateTarget } from "../target.ts";
import { followWorkers } from "./workers.ts";

const RELEASE_MS = 1000;

export interface ProcessTraits {
  workers: boolean;
  /** Only a process's parent learns it. */
  exitCode?: Promise<number>;
}

export async function nodeTarget(parts: IsolateParts, { workers, exitCode }: ProcessTraits): Promise<IsolateTarget> {
  const { channel } = parts;
  const target: IsolateTarget = new IsolateTarget({
    ...parts,
    async release(disposition) {
      // One that still waits for its debugger would wait on after we have gone.
      if (disposition === "resume" && target.execution.start)
        await channel.sendRaw("Runtime.runIfWaitingForDebugger", {}, RELEASE_MS).catch(() => {});
      return parts.release?.(disposition);
    },
  });
  // Node does not exit while a debugger is connected.
  channel.on("NodeRuntime.waitingForDisconnect", () =>
    target.profiling.collect().then(() => target.execution.finish()),
  );
  void channel.closed.then(() => exitCode).then((code) => target.execution.end({ kind: "exited", code }));
  await Promise.all([
    target.enable(),
    channel.send("NodeRuntime.notifyWhenWaitingForDisconnect", { enabled: true }).catch(orElse(undefined)),
    workers && followWorkers(parts),
  ]);
  return target;
}

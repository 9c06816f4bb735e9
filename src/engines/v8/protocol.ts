import type { Protocol as P } from "devtools-protocol";
import type { ProtocolMapping } from "devtools-protocol/types/protocol-mapping.js";

type Command<Params> = { paramsType: [Params]; returnType: undefined };

/** With Node's own domains. */
export interface Commands extends ProtocolMapping.Commands {
  "NodeRuntime.notifyWhenWaitingForDisconnect": Command<{ enabled: boolean }>;
  "NodeRuntime.enable": { paramsType: []; returnType: undefined };
  "NodeWorker.enable": Command<{ waitForDebuggerOnStart: boolean }>;
  "NodeWorker.sendMessageToWorker": Command<{ sessionId: string; message: string }>;
  "NodeWorker.detach": Command<{ sessionId: string }>;
}

export interface Events extends ProtocolMapping.Events {
  "NodeRuntime.waitingForDebugger": [];
  "NodeRuntime.waitingForDisconnect": [];
  "NodeWorker.attachedToWorker": [
    { sessionId: string; workerInfo: { url: string; title: string }; waitingForDebugger: boolean },
  ];
  "NodeWorker.detachedFromWorker": [{ sessionId: string }];
  "NodeWorker.receivedMessageFromWorker": [{ sessionId: string; message: string }];
}

export type { P };

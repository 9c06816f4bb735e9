import { fileURLToPath } from "node:url";
import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { RootsListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { within } from "./within.ts";

/** How long calls wait for the client's list. One that comes later serves later calls. */
const PATIENCE_MS = 2000;

interface RootList {
  folders: string[];
  ready: Promise<void>;
}

/** The client's folders: asked for on first use, and again after the client says that they changed. */
export function trackRoots(server: Server): () => Promise<string[]> {
  let current: RootList | undefined;
  server.setNotificationHandler(RootsListChangedNotificationSchema, () => {
    current = undefined;
  });

  function ask(): RootList {
    const answer = server.listRoots().then(({ roots }) => {
      list.folders = roots.flatMap(({ uri }) => folderOf(uri));
    });
    const list: RootList = { folders: [], ready: within(PATIENCE_MS, answer) };
    return list;
  }

  return async () => {
    if (!server.getClientCapabilities()?.roots) return [];
    current ??= ask();
    const list = current;
    await list.ready;
    return list.folders;
  };
}

function folderOf(uri: string): string[] {
  try {
    return [fileURLToPath(uri)];
  } catch {
    // A root on another machine holds nothing that we could read.
    return [];
  }
}

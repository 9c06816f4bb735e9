// The host process: it passes the server's calls to the addon, and the engine's events back.
import { serveHost } from "../../../platform/host/serve.ts";
import type { Methods } from "../addon.ts";

interface Addon {
  start(folder: string, listener: (event: unknown) => void): Promise<void>;
  invoke(id: number, method: string, args: unknown): Promise<unknown>;
  cancel(id: number): void;
  halt(code: number): void;
}

/** Some commands ignore a single interrupt. */
const INTERRUPT_EVERY_MS = 20;

let addon: Addon | undefined;
const underWay = new Set<number>();

function start({ addon: path, folder }: Parameters<Methods["start"]>[0]): Promise<void> {
  const loaded = { exports: {} as Addon };
  process.dlopen(loaded, path);
  addon = loaded.exports;
  return addon.start(folder, emit);
}

function cancel(id: number): void {
  if (!underWay.has(id)) return;
  addon?.cancel(id);
  setTimeout(cancel, INTERRUPT_EVERY_MS, id);
}

const emit = serveHost({
  async call(id, method, args) {
    if (!addon) return start(args as Parameters<typeof start>[0]);
    underWay.add(id);
    return addon.invoke(id, method, args).finally(() => underWay.delete(id));
  },
  cancel,
  describeFailure(error) {
    const { message, hresult, output } = error as Error & { hresult?: number; output?: string };
    return { message, code: hresult, output };
  },
  closed() {
    addon?.halt(0);
    process.exit(0);
  },
});

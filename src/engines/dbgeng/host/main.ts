// The host process: it passes the server's calls to the addon, and the engine's events back.
import { setTimeout as delay } from "node:timers/promises";
import type { Disposition } from "../../../debugger/model.ts";
import { serveHost } from "../../../platform/host/serve.ts";
import type { HostMethods } from "../addon.ts";
import { HostedEngine } from "./engine.ts";
import { launchProgram } from "./program.ts";
import { release } from "./release.ts";

const RELEASE_TIMEOUT_MS = 20_000;

let engine: HostedEngine;
let feed: ((text: string) => void) | undefined;
let abandon: Disposition | undefined;
let released: Promise<boolean> | undefined;

const OWN_METHODS: { [Name in keyof HostMethods]: (args: Parameters<HostMethods[Name]>[0]) => unknown } = {
  start({ addon, folder }) {
    engine = new HostedEngine(addon);
    return engine.start(folder, emit);
  },
  async launchProgram(launch) {
    feed = await launchProgram(engine, launch, emit);
  },
  writeInput: ({ text }) => feed?.(text),
  breakIn: () => engine.breakIn(),
  answer({ status, breakIn }) {
    if (!released) engine.answer(status, breakIn);
  },
  onAbandon({ disposition }) {
    abandon = disposition;
  },
  release({ disposition }) {
    released ??= release(engine, disposition);
    return released;
  },
};

const emit = serveHost({
  call(id, method, args) {
    if (Object.hasOwn(OWN_METHODS, method)) return OWN_METHODS[method as keyof HostMethods](args as never);
    if (released) throw new Error("The target is being released.");
    return engine.invoke(id, method, args);
  },
  cancel: (id) => engine.cancel(id),
  describeFailure(error) {
    const { message, hresult, output } = error as Error & { hresult?: number; output?: string };
    return { message, code: hresult, output };
  },
  async closed() {
    if (abandon) released ??= release(engine, abandon);
    if (released) await Promise.race([released.catch(() => {}), delay(RELEASE_TIMEOUT_MS)]);
    engine?.halt();
    process.exit(0);
  },
});

import type { OpenContext } from "../../../debugger/engine.ts";
import { hex } from "../../../debugger/numbers.ts";
import type { Target, TargetInfo, TargetListener } from "../../../debugger/target.ts";
import { RingsideError } from "../../../errors.ts";
import { SymbolSearch } from "../../../symbols/search.ts";
import { type LastEvent, STATUS } from "../addon.ts";
import type { DbgEngSettings } from "../entry.ts";
import { EngineError, Link, NEVER, orElse, RELEASE_MS } from "../link.ts";
import { runToFirstBreak } from "../live/first-break.ts";
import { Processes } from "../live/processes.ts";
import { AwaitedKernel } from "./awaited.ts";
import { ConnectedKernel, LINK_LOST } from "./connected.ts";
import { type Connection, parseConnection, withoutKey } from "./connection.ts";
import { LocalKernel } from "./local.ts";

const DEFAULT_PATIENCE_SECONDS = 30;

const NEXT_STEPS: Record<Connection["kind"], string> = {
  local: "It needs Windows itself, booted after `bcdedit /debug on`, and a server that runs elevated.",
  direct: "Check that the port exists and that no other debugger has it open.",
  stream: "Check the machine's name. A Hyper-V pipe needs a server that runs elevated.",
};

/** A kernel at the end of a link is returned at once, as `waiting`. */
export async function openKernel(
  text: string,
  noninvasive: boolean,
  { job, listener, abandon }: OpenContext,
  settings: DbgEngSettings,
): Promise<Target> {
  const connection = parseConnection(text);
  const link = await Link.start(settings.enginePath, job);
  const search = new SymbolSearch({ folders: [], paths: settings.symbolPaths });
  const processes = new Processes(link, search, false);
  const open = async () => {
    await link.call("onAbandon", { disposition: abandon });
    if (connection.kind !== "local") await link.call("goLive", {});
    const patienceMs = 1000 * Math.max(1, Number(process.env.RINGSIDE_KERNEL_PATIENCE) || DEFAULT_PATIENCE_SECONDS);
    const signal = connection.kind === "stream" ? NEVER : undefined;
    const linked = link.call("connectKernel", { connection, patienceMs }, signal).catch((error: unknown) => {
      throw error instanceof EngineError ? refusal(connection, error.hresult, error.output) : error;
    });
    if (connection.kind !== "stream") await linked;
    if (connection.kind === "local") {
      const { hresult } = await link.call("wait", {});
      if (hresult !== 0) throw refusal(connection, hresult);
      const { root, info } = await examineKernel(link, processes, connection, await link.call("lastEvent", {}));
      return new LocalKernel(root.view, info, listener);
    }

    const target = new AwaitedKernel(link, infoOf(`kernel on ${connection.name}`), listener, !noninvasive);
    link.host.onLost = () => target.fail(LINK_LOST);
    const follow = async () => {
      await linked;
      const { runner, last } = await awaitAnswer(link, listener);
      if (last.status === STATUS.noDebuggee) throw refusal(connection, runner.lastWait.hresult);
      const { root, info } = await examineKernel(link, processes, connection, last);
      if (target.closing) return search.close();
      const kernel = new ConnectedKernel({ link, runner, processes, root, info, controllable: !noninvasive, listener });
      target.connect(kernel);
      await kernel.begin("attach");
    };
    follow().catch((error: unknown) => {
      search.close();
      const refused = error instanceof RingsideError && error.code === "ATTACH_FAILED";
      target.fail(refused ? `${error.message} ${error.next}` : "the engine could not read the kernel");
    });
    return target;
  };
  return link.orAbandon(job, RELEASE_MS, open).catch((error: unknown) => {
    search.close();
    throw error;
  });
}

function awaitAnswer(link: Link, listener: TargetListener) {
  return runToFirstBreak(
    link,
    listener,
    async ({ kind }) => (kind === "exception" ? { stop: { reason: "attach", thread: 0 } } : {}),
    // The engine asks for a break only once, which a machine that starts later never sees.
    (runner) => runner.run(async () => {}).then(() => runner.pause()),
  );
}

async function examineKernel(link: Link, processes: Processes, connection: Connection, last: LastEvent) {
  // Until this the engine knows no driver.
  await link.call("reload", { arguments: "/n" }).catch(orElse(undefined));
  const root = await processes.get(last.process);
  const system = `Windows ${root.facts.version.join(".")}`;
  return { root, info: infoOf(`${root.view.debuggee.machine.name} kernel on ${connection.name}, ${system}`) };
}

function infoOf(description: string): TargetInfo {
  return { engine: "dbgeng", origin: "attached", kernel: true, simulated: false, description, folders: [] };
}

function refusal(connection: Connection, hresult: number | undefined, output = ""): RingsideError {
  const status = hresult ? ` (HRESULT ${hex(hresult)})` : "";
  return new RingsideError("ATTACH_FAILED", `The kernel on ${connection.name} cannot be attached to${status}.`, {
    next: NEXT_STEPS[connection.kind],
    detail: withoutKey(output, connection),
  });
}

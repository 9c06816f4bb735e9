import { dirname } from "node:path";
import { backgroundContext, timeLeft, withDeadlineAt } from "../../../base/async.ts";
import { invalid, orElse, RingsideError } from "../../../base/errors.ts";
import { CleanupOnExit } from "../../../os/watchdog/client.ts";
import type { OpenContext } from "../../../target/descriptor.ts";
import type { AttachRequest } from "../../../target/requests.ts";
import type { Target } from "../../../target/target.ts";
import type { Channel } from "../channel.ts";
import { inspectorUrl, listedSocket } from "../endpoint.ts";
import { followConsole } from "../preview.ts";
import type { V8Settings } from "../settings.ts";
import { connectInspector, noInspector } from "../socket.ts";
import { nodeOrigin } from "../source-map.ts";
import type { IsolateParts } from "../target.ts";
import { type CleanupArgs, signalItself } from "./cleanup.ts";
import { inspectorOf } from "./pid.ts";
import { nodeTarget } from "./process.ts";

const PAUSE_MS = 5000;

export async function attachNode(
  request: AttachRequest,
  context: OpenContext,
  settings: V8Settings["node"],
): Promise<Target> {
  const { call, listener } = context;
  const url = await socketOf(request, context);
  const channel = await connectInspector(url, call, true);
  const cleanup = new CleanupOnExit<CleanupArgs>("v8-cleanup");
  if (context.abandon !== "resume" && !request.noninvasive) cleanup.set({ url, disposition: context.abandon });
  void channel.closed.then(() => cleanup.clear());
  try {
    let waits = false;
    channel.on("NodeRuntime.waitingForDebugger", () => {
      waits = true;
    });
    await channel.send("NodeRuntime.enable").catch(orElse(undefined));
    const { pid, script } = await identify(channel);
    if (request.pid !== undefined && pid !== undefined && pid !== request.pid)
      throw new RingsideError("ATTACH_FAILED", `That inspector is not the one of process ${request.pid}.`, {
        next: "Give pid or endpoint alone.",
      });
    const [root = process.cwd()] = await context.sourceRoots();
    const parts: IsolateParts = {
      channel,
      listener,
      info: {
        origin: "attached",
        description: `node${script ? ` ${script}` : ""}${pid ? `, pid ${pid}` : ""}`,
        // What an address says of itself opens no folder of ours.
        folders: request.endpoint === undefined && script ? [dirname(script)] : [],
      },
      origin: nodeOrigin(root, request.options ?? {}, settings),
      async release(disposition) {
        cleanup.clear();
        if (disposition === "resume" || request.noninvasive)
          return "The process was detached and runs on. Its inspector stays open.";
        return signalItself(channel, disposition);
      },
    };
    // The streams of a process that we did not start are not ours to read.
    followConsole(channel, listener.output);
    if (request.noninvasive) return await nodeTarget(parts, { noninvasive: true });
    const target = await nodeTarget(parts, { workers: true });
    if (waits) target.control.holdAtEntry();
    else {
      const pauseMs = Math.min(PAUSE_MS, timeLeft(withDeadlineAt(call, call.softDeadline ?? call.deadline)));
      await target.control.pause();
      await target.control.until(({ kind }) => kind !== "running", backgroundContext(pauseMs, call.signal));
    }
    return target;
  } catch (error) {
    channel.close();
    throw error;
  }
}

async function socketOf({ pid, endpoint, noninvasive }: AttachRequest, { call }: OpenContext): Promise<string> {
  if (endpoint === undefined && pid !== undefined) return inspectorOf(pid, !noninvasive, call);
  const url = inspectorUrl(endpoint);
  if (!url) throw invalid("The inspector needs a pid, or an endpoint that is HOST:PORT or a ws:// URL.");
  const socket = url.protocol === "ws:" && url.pathname !== "/" ? url.href : await listedSocket(url);
  if (socket) return socket;
  throw noInspector();
}

async function identify(channel: Channel): Promise<{ pid?: number; script?: string }> {
  const expression = "[process.pid, process.argv[1]]";
  const answer = await channel
    .send("Runtime.evaluate", { expression, returnByValue: true, throwOnSideEffect: true })
    .catch(orElse(undefined));
  const [pid, script] = Array.isArray(answer?.result.value) ? answer.result.value : [];
  return { pid: typeof pid === "number" ? pid : undefined, script: typeof script === "string" ? script : undefined };
}

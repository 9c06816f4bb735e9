import { basename } from "node:path";
import * as z from "zod";
import { RingsideError, unsupported } from "../../../base/errors.ts";
import { matchesWildcard } from "../../../base/strings.ts";
import type { OpenContext } from "../../../target/descriptor.ts";
import type { AttachRequest } from "../../../target/requests.ts";
import type { Target } from "../../../target/target.ts";
import type { Channel } from "../channel.ts";
import { followConsole } from "../preview.ts";
import type { V8Settings } from "../settings.ts";
import { connectInspector } from "../socket.ts";
import { overridesOf } from "../source-map.ts";
import { type IsolateParts, IsolateTarget } from "../target.ts";
import { PageOrigin } from "./origin.ts";

/** What launch.json's browser types pass on. */
export const pageOptions = z.object({
  url: z.string().optional(),
  skipFiles: z.array(z.string()).optional(),
  webRoot: z.string().optional(),
  sourceMapPathOverrides: z.record(z.string(), z.string()).optional(),
  runtimeExecutable: z.string().optional(),
  runtimeArgs: z.array(z.string()).optional(),
  port: z.number().optional(),
  edge: z.boolean().optional(),
});

export interface PageParts {
  browser: Channel;
  targetId: string;
  url: string;
  origin: "launched" | "attached";
  options: z.infer<typeof pageOptions>;
  release: IsolateParts["release"];
}

/** One tab, with its web workers as children. */
export async function pageTarget(
  { browser, targetId, url, options, release, ...page }: PageParts,
  context: OpenContext,
  settings: V8Settings,
): Promise<IsolateTarget> {
  const permitted = options.webRoot ?? (await context.sourceRoots())[0];
  const root = permitted ?? process.cwd();
  const origin = new PageOrigin(
    url,
    root,
    overridesOf(options, settings.node),
    !context.forbids("host"),
    options.skipFiles,
  );
  const { sessionId } = await browser.send("Target.attachToTarget", { targetId, flatten: true });
  const channel = sessionOf(browser, browser, sessionId);
  const info = { origin: page.origin, description: `page ${url}`, folders: permitted ? [permitted] : [] };
  const parts = { channel, listener: context.listener, info, origin, release };
  channel.on("Page.frameNavigated", ({ frame }) => frame.parentId || origin.navigated(frame.url));
  const [target] = await Promise.all([isolate(browser, parts), channel.send("Page.enable", {})]);
  channel.on("Inspector.targetCrashed", () => target.control.end({ kind: "failed", cause: "The page crashed." }));
  return target;
}

async function isolate(browser: Channel, parts: IsolateParts): Promise<IsolateTarget> {
  const { channel } = parts;
  const target = new IsolateTarget(parts);
  void channel.closed.then(() => target.control.end({ kind: "exited", code: undefined }));
  followConsole(channel, parts.listener.output);
  await Promise.all([target.enable(), followWorkers(browser, parts)]);
  return target;
}

async function followWorkers(browser: Channel, parts: IsolateParts): Promise<void> {
  parts.channel.on("Target.attachedToTarget", ({ sessionId, targetInfo, waitingForDebugger }) => {
    const channel = sessionOf(browser, parts.channel, sessionId);
    // Frames and service workers would wait for ever if they were filtered out instead.
    if (targetInfo.type !== "worker") return channel.close();
    void parts.listener.child(async (listener) => {
      const info = { ...parts.info, description: `worker ${basename(targetInfo.url)}` };
      const target = await isolate(browser, { ...parts, channel, listener, info, release: undefined });
      if (waitingForDebugger) target.control.holdAtEntry();
      return target;
    });
  });
  await parts.channel.send("Target.setAutoAttach", { autoAttach: true, waitForDebuggerOnStart: true, flatten: true });
}

function sessionOf(browser: Channel, parent: Channel, sessionId: string): Channel {
  const channel = browser.session(sessionId, () => {
    parent.post("Target.detachFromTarget", { sessionId });
  });
  const stop = parent.on("Target.detachedFromTarget", (gone) => gone.sessionId === sessionId && channel.close());
  void channel.closed.then(stop);
  void parent.closed.then(() => channel.close());
  return channel;
}

/** Joins the tab that `address` or `options.url` names, or else the first that shows a site or a file. */
export async function attachBrowser(
  request: AttachRequest,
  address: URL,
  socket: string,
  context: OpenContext,
  settings: V8Settings,
): Promise<Target> {
  if (request.noninvasive)
    throw unsupported("A page cannot be attached to noninvasively, as its scripts are paused when they load.");
  const options = pageOptions.parse(request.options ?? {});
  const browser = await connectInspector(socket, context.call, false);
  try {
    const id = /^\/devtools\/page\/(\w+)$/.exec(address.pathname)?.[1];
    const pages = (await browser.send("Target.getTargets", {})).targetInfos.filter(({ type }) => type === "page");
    const page =
      id || options.url
        ? pages.find(({ targetId, url }) => (id ? targetId === id : matchesWildcard(`${options.url}*`, url)))
        : (pages.find(({ url }) => /^(?:https?|file):/.test(url)) ?? pages[0]);
    if (!page)
      throw new RingsideError("ATTACH_FAILED", "The browser has no such page open.", {
        detail: pages.map(({ url }) => url).join("\n"),
        next: "Open the page in it first.",
      });
    const release = async () => {
      browser.close();
      return "The page was detached and runs on.";
    };
    const { targetId, url } = page;
    return await pageTarget({ browser, targetId, url, origin: "attached", options, release }, context, settings);
  } catch (error) {
    browser.close();
    throw error;
  }
}

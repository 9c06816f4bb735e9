import type { AttachRequest, OpenContext } from "../../../debugger/engine.ts";
import type { AdapterSettings } from "../../../debugger/settings.ts";
import type { Target } from "../../../debugger/target.ts";
import { matchesWildcard } from "../../../debugger/wildcard.ts";
import { RingsideError } from "../../../errors.ts";
import { connectInspector } from "../socket.ts";
import { pageOptions, pageTarget } from "./page.ts";

/** Joins the tab that `address` or `options.url` names, or else the first that shows a site or a file. */
export async function attachBrowser(
  request: AttachRequest,
  address: URL,
  socket: string,
  context: OpenContext,
  settings: AdapterSettings,
): Promise<Target> {
  if (request.noninvasive)
    throw new RingsideError(
      "UNSUPPORTED",
      "A page cannot be attached to noninvasively, as its scripts are paused when they load.",
    );
  const options = pageOptions.parse(request.options ?? {});
  const browser = await connectInspector(socket, context.job, false);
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

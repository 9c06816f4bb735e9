import type { OpenContext } from "../../../debugger/engine.ts";
import type { AdapterSettings } from "../../../debugger/settings.ts";
import type { Target } from "../../../debugger/target.ts";
import { matchesWildcard } from "../../../debugger/wildcard.ts";
import { messageOf, RingsideError } from "../../../errors.ts";
import { type Job, timeLeft } from "../../../platform/job.ts";
import { connectInspector } from "../socket.ts";
import { boundedText } from "./origin.ts";
import { pageOptions, pageTarget } from "./page.ts";

const MAX_VERSION_BYTES = 65_536;

/** Joins the tab that the endpoint or `options.url` names, or else the first that shows a site or a file. */
export async function attachBrowser(
  endpoint: string | URL,
  context: OpenContext,
  settings: AdapterSettings,
  given: Record<string, unknown> = {},
): Promise<Target> {
  const options = pageOptions.parse(given);
  const text = String(endpoint).replace(/^:?(\d+)$/, "127.0.0.1:$1");
  const address = new URL(text.includes("://") ? text : `http://${text}`);
  const browser = await connectInspector(await socketOf(address, context.job), context.job, false);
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

/** Only the path is taken from the answer, which must not send us to another machine. */
async function socketOf({ protocol, host }: URL, job: Job): Promise<string> {
  const secure = /^(?:https|wss):/.test(protocol) ? "s" : "";
  try {
    const signal = AbortSignal.any([job.signal, AbortSignal.timeout(Math.ceil(timeLeft(job)))]);
    const response = await fetch(`http${secure}://${host}/json/version`, { redirect: "error", signal });
    const { webSocketDebuggerUrl } = JSON.parse((await boundedText(response, MAX_VERSION_BYTES)) ?? "");
    return `ws${secure}://${host}${new URL(webSocketDebuggerUrl).pathname}`;
  } catch (error) {
    throw new RingsideError("ATTACH_FAILED", "No browser answers at that address.", {
      detail: messageOf(error),
      next: "Start it with --remote-debugging-port and a --user-data-dir of its own.",
    });
  }
}

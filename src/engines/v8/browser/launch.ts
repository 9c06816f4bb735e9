import { statSync } from "node:fs";
import type { LaunchRequest, OpenContext } from "../../../debugger/engine.ts";
import type { AdapterSettings } from "../../../debugger/settings.ts";
import type { Target } from "../../../debugger/target.ts";
import { messageOf, RingsideError } from "../../../errors.ts";
import { inheritedEnvironment } from "../../../platform/environment.ts";
import { timeLeft } from "../../../platform/job.ts";
import { KeptProcess } from "../../../platform/keeper/kept.ts";
import { createScratch, removeScratch } from "../../../platform/scratch.ts";
import type { Channel } from "../channel.ts";
import type { IsolateTarget } from "../target.ts";
import { findBrowser } from "./find.ts";
import { pageOptions, pageTarget } from "./page.ts";
import { pipeChannel } from "./pipe.ts";

const MAX_COMPLAINT = 2000;

/** No first-run pages, no keyring prompts, and as little traffic of the browser's own as switches allow. */
export const QUIET_SWITCHES = [
  "--no-first-run",
  "--no-default-browser-check",
  "--password-store=basic",
  "--use-mock-keychain",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-component-extensions-with-background-pages",
  "--disable-default-apps",
  "--disable-sync",
  "--disable-breakpad",
  "--disable-domain-reliability",
  "--disable-client-side-phishing-detection",
  "--dns-prefetch-disable",
  "--no-pings",
  "--metrics-recording-only",
  "--disable-features=Translate,OptimizationHints,MediaRouter,AutofillServerCommunication,NetworkTimeServiceQuerying",
  "--disable-hang-monitor",
  "--disable-background-timer-throttling",
  "--disable-back-forward-cache",
];

/** Starts a browser on a blank tab, which goes to the URL when it is first resumed. */
export async function launchBrowser(
  request: LaunchRequest,
  context: OpenContext,
  settings: AdapterSettings,
): Promise<Target> {
  const { program: url, cwd, env } = request;
  if (!/^(?:https?|file):\/\//i.test(url) || !URL.canParse(url))
    throw new RingsideError("INVALID_ARGUMENT", "url must be a whole http, https or file URL.", {
      next: "Write it as http://localhost:5173/.",
    });
  const options = pageOptions.parse({ webRoot: cwd, ...request.options });
  if (options.webRoot && !statSync(options.webRoot, { throwIfNoEntry: false })?.isDirectory())
    throw new RingsideError("FILE_NOT_FOUND", "The web root is not a folder.", { detail: options.webRoot });
  const { runtimeExecutable = "stable", runtimeArgs = [], port, edge } = options;
  const program = findBrowser(runtimeExecutable === "stable" ? settings.chrome?.path : runtimeExecutable, edge);
  const profile = await createScratch();
  const switches = [
    ...QUIET_SWITCHES,
    ...machineSwitches({ ...inheritedEnvironment(), ...env }),
    ...(port ? [`--remote-debugging-port=${port}`] : []),
    `--user-data-dir=${profile}`,
    "--remote-debugging-pipe",
  ];
  const kept = new KeptProcess(program, [...switches, ...runtimeArgs, ...request.args, "about:blank"], {
    env,
    stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
    windowsHide: false,
    scratch: [profile],
  });
  let complaint = "";
  kept.child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(-MAX_COMPLAINT);
  });
  const browser = pipeChannel(kept.child);
  // A browser quits when its pipe closes, so it cannot be left running.
  const release = async () => {
    await kept.end();
    browser.close();
    await removeScratch(profile);
    return "The browser was ended, and its scratch profile removed.";
  };
  const giveUp = () => browser.close();
  const overdue = setTimeout(giveUp, timeLeft(context.job));
  context.job.signal.addEventListener("abort", giveUp);
  let target: IsolateTarget;
  try {
    const targetId = await firstTab(browser);
    target = await pageTarget({ browser, targetId, url, origin: "launched", options, release }, context, settings);
  } catch (error) {
    await release();
    throw new RingsideError("LAUNCH_FAILED", "The browser did not open a page.", {
      detail: complaint || messageOf(error),
      next: "Check args, or set adapters.chrome.path to a Chromium, Chrome or Edge that starts.",
    });
  } finally {
    clearTimeout(overdue);
    context.job.signal.removeEventListener("abort", giveUp);
  }
  // A slow server must not hold up the call that resumes.
  target.holdAtEntry(async () => void navigate(target, url));
  target.execution.stopsAtEntry = request.stopOnEntry;
  if (request.stopOnEntry) await target.execution.runToStop(context.job);
  return target;
}

function machineSwitches(env: NodeJS.ProcessEnv): string[] {
  const hasDisplay = ["win32", "darwin"].includes(process.platform) || env.DISPLAY || env.WAYLAND_DISPLAY;
  // Chromium refuses to run as root with its sandbox.
  return [...(hasDisplay ? [] : ["--headless"]), ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])];
}

function firstTab(browser: Channel): Promise<string> {
  return new Promise((resolve, reject) => {
    browser.on("Target.targetCreated", ({ targetInfo }) => targetInfo.type === "page" && resolve(targetInfo.targetId));
    browser.send("Target.setDiscoverTargets", { discover: true }).catch(reject);
    void browser.closed.then(() => reject(new Error("It ended, or did not answer in time.")));
  });
}

async function navigate(target: IsolateTarget, url: string): Promise<void> {
  const answer = await target.channel.send("Page.navigate", { url }).catch(() => undefined);
  if (!answer?.errorText) return;
  const code = /^net::\w+$/.exec(answer.errorText)?.[0] ?? "no reason given";
  target.execution.end({ kind: "failed", cause: `The page did not load (${code}). Is its server running?` });
}

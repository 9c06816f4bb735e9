import { pathToFileURL } from "node:url";
import * as z from "zod";
import { type Effect, pathEffects, switchEffects, urlEffects } from "../../target/effects.ts";
import {
  endpointFrom,
  executableIn,
  flag,
  harmless,
  type LaunchSettings,
  type LaunchType,
  networkEffects,
  pathIn,
  port,
  word,
  words,
} from "../../target/launch-type.ts";

const BROWSER_CHANNELS = ["stable", "beta", "dev", "canary"];

const hostUnless = (plain: boolean): Effect[] => (plain ? [] : ["host"]);

function sourceSettings(configuration: LaunchSettings): void {
  configuration.pass(
    "outFiles",
    z.array(word.transform((glob) => (glob.startsWith("!") ? glob : configuration.resolve(glob)))).max(100),
  );
  configuration.pass("skipFiles", words, harmless);
  configuration.pass("sourceMaps", flag);
  configuration.pass("sourceMapPathOverrides", z.record(word, word));
}

function endpointOf(configuration: LaunchSettings, usual: number): string | undefined {
  if (configuration.has("processId") && !configuration.has("port")) return undefined;
  const endpoint = endpointFrom(configuration, "address", "port", usual);
  configuration.options.port = Number(endpoint?.split(":").at(-1));
  return endpoint;
}

const node: LaunchType = {
  forms: ["program"],
  // As in `npm run dev`, where runtimeExecutable and runtimeArgs are the whole command.
  otherSubject: () => ({ form: "program", program: "" }),
  children: "autoAttachChildProcesses",
  endpoint: (configuration) => endpointOf(configuration, 9229),
  settings(configuration, program) {
    sourceSettings(configuration);
    configuration.pass("localRoot", pathIn(configuration));
    configuration.pass("remoteRoot", word, harmless);
    if (program === undefined) return;
    configuration.pass("port", port);
    configuration.pass("runtimeExecutable", executableIn(configuration), (name) => hostUnless(name === "node"));
    configuration.pass("runtimeArgs", words, (parts) => [
      ...networkEffects(parts.flatMap((part) => part.split("="))),
      ...hostUnless(!parts.some((part) => /^--(?:inspect|debug)[\w-]*(?:=.*[^\d]|[-_]port$)/.test(part))),
    ]);
  },
};

const terminal: LaunchType = {
  forms: [],
  otherSubject(configuration) {
    const command = configuration.essential("command", word.min(1));
    // A shell runs it.
    configuration.count(["host"]);
    return command === undefined ? undefined : { form: "command", program: command };
  },
  children: "autoAttachChildProcesses",
  settings: sourceSettings,
};

const browser: LaunchType = {
  forms: ["url"],
  otherSubject(configuration) {
    const page = configuration.essential("file", pathIn(configuration), "Give url as well.");
    configuration.count(pathEffects(page));
    return page === undefined ? undefined : { form: "url", program: pathToFileURL(page).href };
  },
  endpoint: (configuration) => endpointOf(configuration, 9222),
  settings(configuration, page) {
    sourceSettings(configuration);
    configuration.options.webRoot = configuration.workspace;
    configuration.pass("webRoot", pathIn(configuration));
    // When attaching, it only chooses among the open pages.
    if (page === undefined) return configuration.pass("url", word, harmless);
    configuration.options.url = page;
    configuration.count(urlEffects(page));
    configuration.pass("port", port);
    configuration.pass("runtimeExecutable", executableIn(configuration), (name) =>
      hostUnless(BROWSER_CHANNELS.includes(name)),
    );
    configuration.pass("runtimeArgs", words, switchEffects);
    if (String(configuration.raw("type")).endsWith("msedge")) configuration.options.edge = true;
  },
};

export const launchTypes = {
  node,
  "pwa-node": node,
  "node-terminal": terminal,
  chrome: browser,
  "pwa-chrome": browser,
  msedge: browser,
  "pwa-msedge": browser,
};

import { z } from "zod";
import type { Effect } from "../../debugger/effects.ts";
import { switchEffects, urlEffects } from "../endpoints.ts";
import { type Configuration, networkEffects, word, words } from "./configuration.ts";
import { type DebuggerType, endpointFrom, executableIn, flag, harmless, pathIn, port } from "./type.ts";

const BROWSER_CHANNELS = ["stable", "beta", "dev", "canary"];

const hostUnless = (plain: boolean): Effect[] => (plain ? [] : ["host"]);

function sourceSettings(configuration: Configuration): void {
  configuration.pass("outFiles", words);
  configuration.pass("skipFiles", words, harmless);
  configuration.pass("sourceMaps", flag);
  configuration.pass("sourceMapPathOverrides", z.record(word, word));
}

function endpointOf(configuration: Configuration, usual: number): string | undefined {
  if (configuration.has("processId") && !configuration.has("port")) return undefined;
  const endpoint = endpointFrom(configuration, "address", "port", usual);
  configuration.options.port = Number(endpoint?.split(":").at(-1));
  return endpoint;
}

export const node: DebuggerType = {
  engine: "v8",
  forms: ["program"],
  children: "autoAttachChildProcesses",
  endpoint: (configuration) => endpointOf(configuration, 9229),
  settings(configuration, program) {
    sourceSettings(configuration);
    if (program === undefined) return;
    configuration.pass("port", port);
    configuration.pass("runtimeExecutable", executableIn(configuration), (name) => hostUnless(name === "node"));
    configuration.pass("runtimeArgs", words, (parts) => [
      ...networkEffects(parts.flatMap((part) => part.split("="))),
      ...hostUnless(!parts.some((part) => /^--(?:inspect|debug)[\w-]*(?:=.*[^\d]|[-_]port$)/.test(part))),
    ]);
  },
};

export const browser: DebuggerType = {
  engine: "v8",
  forms: ["url"],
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

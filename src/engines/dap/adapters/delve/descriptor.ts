import * as z from "zod";
import { isGoProgram } from "../../../../formats/identify.ts";
import type { EngineDescriptor, EngineSettings, SettingTypes } from "../../../../target/descriptor.ts";
import { settingsOf } from "../../../../target/descriptor.ts";
import { attachedProcess, launchedProgram, opensCore } from "../../../common/claims.ts";
import { LIVE_CAPABILITIES, loaderOf } from "../../descriptor.ts";

const settings = ({ program }: SettingTypes) => ({
  go: z.strictObject({ path: program, buildFlags: z.string() }).partial(),
});
const configured = (given: EngineSettings) => settingsOf(settings, given).go ?? {};

export const delve: EngineDescriptor = {
  name: "delve",
  capabilities: [...LIVE_CAPABILITIES, "memory", "registers", "disassembly", "tasks"],
  settings,
  testRunners: {
    names: ["go test"],
    command: /^go$/,
    async split(request, call) {
      const [{ packagesOf }, { pathWithGo }] = await Promise.all([import("./tests.ts"), import("./find.ts")]);
      return packagesOf(request, pathWithGo(), call);
    },
  },
  launchTypes: async () => (await import("./launch-json.ts")).launchTypes,
  async claims(request) {
    if (request.kind === "dump") return !!request.program && (await opensCore(request)) && isGoProgram(request.program);
    const program = await launchedProgram(request);
    if (program?.extension === ".go" || program?.entries.some((name) => name.endsWith(".go"))) return true;
    const { path } = program ?? (await attachedProcess(request)) ?? {};
    return path !== undefined && isGoProgram(path);
  },
  diagnose: async (given) => (await import("./find.ts")).diagnose(configured(given).path),
  load: loaderOf("delve", async (given) => (await import("./adapter.ts")).createAdapter(configured(given))),
};

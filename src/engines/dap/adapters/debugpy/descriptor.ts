import * as z from "zod";
import {
  type EngineDescriptor,
  type EngineSettings,
  type SettingTypes,
  settingsOf,
} from "../../../../target/descriptor.ts";
import { attachedProcess, launchedProgram } from "../../../common/claims.ts";
import { configuredGdb, LIVE_CAPABILITIES, loaderOf } from "../../descriptor.ts";

const settings = ({ program }: SettingTypes) => ({ python: z.strictObject({ pythonPath: program }).partial() });
const configured = (given: EngineSettings) => settingsOf(settings, given).python ?? {};

const PYTHON = /\b(?:python|pypy)[\d.]*[dtw]?(?:\s|$)/i;

export const debugpy: EngineDescriptor = {
  name: "debugpy",
  capabilities: [...LIVE_CAPABILITIES, "jump", "tasks", "heap"],
  settings,
  testRunners: {
    names: ["pytest", "unittest"],
    command: /^(?:python[\d.]*|py|pytest(?:-3)?|py\.test|unittest|.+\.py)$/,
  },
  launchTypes: async () => (await import("./launch-json.ts")).launchTypes,
  async claims(request) {
    if (request.kind !== "launch") return PYTHON.test((await attachedProcess(request))?.name ?? "");
    const { shebang = "", extension = "", entries = [] } = (await launchedProgram(request)) ?? {};
    return (
      request.form === "module" || PYTHON.test(shebang) || /^\.pyw?$/.test(extension) || entries.includes("__main__.py")
    );
  },
  injects:
    "debugpy attaches to a pid by injecting itself. Start the program with `python -m debugpy --listen PORT` and attach to that endpoint, or give the engine lldb-dap or gdb for its native frames.",
  diagnose: async (given) => (await import("./find.ts")).diagnose(configured(given).pythonPath),
  load: loaderOf("debugpy", async (given) =>
    (await import("./adapter.ts")).createAdapter({ ...configured(given), gdbPath: configuredGdb(given).path }),
  ),
};

import type { EngineEntry } from "../../debugger/engine.ts";
import type { AdapterSettings } from "../../debugger/settings.ts";
import { testLanguage } from "../../debugger/test-command.ts";

const SCRIPT = /\.[cm]?[jt]sx?$/i;

/** A package's commands often have no extension. */
async function hasNodeShebang(program: string): Promise<boolean> {
  const file = await (await import("../../platform/executable.ts")).identify(program);
  return file?.format === "script" && /(?:^|[\s/])node(?:js)?(?:\s|$)/.test(file.shebang);
}

export function v8Entry(settings: AdapterSettings): EngineEntry {
  return {
    name: "v8",
    abilities: ["execution", "breakpoints", "writes", "stdin", "sources", "commands", "profiling", "edits"],
    claims: async (request) =>
      request.kind === "attach"
        ? (await import("./claims.ts")).claimsAttach(request, settings)
        : request.kind === "launch" &&
          (request.form === "command" ||
            request.form === "url" ||
            testLanguage(request) === "javascript" ||
            (request.form === "program" && (SCRIPT.test(request.program) || (await hasNodeShebang(request.program))))),
    diagnose: async () => (await import("./diagnose.ts")).diagnose(settings),
    load: async () => (await import("./engine.ts")).createEngine(settings),
  };
}

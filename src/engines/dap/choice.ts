// The adapter for a request that names no engine.
import { extname } from "node:path";
import type { AttachRequest, DumpRequest, LaunchRequest, OpenRequest } from "../../debugger/engine.ts";
import type { AdapterSettings } from "../../debugger/settings.ts";
import { testLanguage } from "../../debugger/test-command.ts";
import { RingsideError } from "../../errors.ts";
import { identify } from "../../platform/executable.ts";
import { entriesOf, findPrograms } from "../../platform/find-program.ts";
import { isWinePid, unixProcess } from "../../platform/unix-process.ts";

type Choice = Promise<string | undefined>;

const PYTHON = /\b(?:python|pypy)[\d.]*[dtw]?(?:\s|$)/i;
const BY_EXTENSION: Record<string, string> = { ".py": "debugpy", ".pyw": "debugpy", ".go": "delve" };
const BY_TEST_LANGUAGE: Record<string, string> = { python: "debugpy", go: "delve" };

/** Every adapter's entry asks about the same request. */
const chosen = new WeakMap<OpenRequest, Choice>();

export function adapterFor(request: OpenRequest, settings: AdapterSettings): Choice {
  const choice = chosen.get(request) ?? choose(request, settings);
  chosen.set(request, choice);
  return choice;
}

function choose(request: OpenRequest, settings: AdapterSettings): Choice {
  const tested = testLanguage(request);
  if (tested) return Promise.resolve(BY_TEST_LANGUAGE[tested]);
  if (request.kind === "launch") return forLaunch(request, settings);
  return request.kind === "dump" ? forCore(request, settings) : forAttach(request, settings);
}

async function forLaunch({ form, program }: LaunchRequest, settings: AdapterSettings): Choice {
  if (form !== "program") return form === "module" ? "debugpy" : undefined;
  const extension = extname(program).toLowerCase();
  const own = Object.entries(settings.custom).find(([, { extensions }]) => extensions?.includes(extension));
  if (own) return own[0];
  const file = await identify(program);
  if (file?.format === "core")
    throw new RingsideError("INVALID_ARGUMENT", "That is a core file, not a program.", {
      next: "Use debug_open_dump.",
    });
  if (file?.format === "script") return PYTHON.test(file.shebang) ? "debugpy" : BY_EXTENSION[extension];
  if (file?.go) return "delve";
  if (file) return file.format === "pe" ? undefined : nativeAdapter(settings);
  const entries = entriesOf(program);
  if (entries.some((entry) => entry.endsWith(".go"))) return "delve";
  return entries.includes("__main__.py") ? "debugpy" : BY_EXTENSION[extension];
}

async function forCore({ path, program }: DumpRequest, settings: AdapterSettings): Choice {
  if ((await identify(path))?.format !== "core") return undefined;
  return program !== undefined && (await isGo(program)) ? "delve" : nativeAdapter(settings);
}

async function forAttach({ pid, endpoint, kernel }: AttachRequest, settings: AdapterSettings): Choice {
  if (endpoint !== undefined) {
    const port = Number(/^(?:localhost|127\.0\.0\.1):(\d+)$/.exec(endpoint)?.[1]);
    return Object.entries(settings.custom).find(([, custom]) => custom.port === port)?.[0];
  }
  const found = pid !== undefined && kernel === undefined && (await unixProcess(pid));
  if (!found) return undefined;
  // A guess would stop the wrong process.
  if (await isWinePid(pid))
    throw new RingsideError("INVALID_ARGUMENT", `Both a Linux process and a program under Wine have the id ${pid}.`, {
      next: "Give engine: dbgeng for the one under Wine, or debugpy, delve, lldb-dap or gdb.",
    });
  if (/^node(?:js)?$/.test(found.name)) return undefined;
  if (PYTHON.test(found.name)) return "debugpy";
  return (await isGo(found.path)) ? "delve" : nativeAdapter(settings);
}

async function isGo(path: string): Promise<boolean> {
  const file = await identify(path);
  return file !== undefined && "go" in file && file.go;
}

/** With neither installed it is lldb-dap, whose error says how to get it. */
function nativeAdapter({ lldb, gdb }: AdapterSettings): string {
  // On macOS it comes with the developer tools, which are not on PATH.
  if (lldb?.path !== undefined || process.platform === "darwin") return "lldb-dap";
  const installed = (name: string) => findPrograms(name).length > 0;
  return !["lldb-dap", "lldb-vscode"].some(installed) && installed(gdb?.path ?? "gdb") ? "gdb" : "lldb-dap";
}

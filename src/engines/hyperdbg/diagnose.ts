import { type Finding, look } from "../../debugger/findings.ts";
import { windowsRuntime } from "../../platform/windows.ts";
import { locateKoffi, locateLibrary } from "./locate.ts";
import type { HyperDbgSettings } from "./settings.ts";

/** Looks for files only: loading the library is left to `doctor hyperdbg`. */
export async function diagnose(settings: HyperDbgSettings | undefined): Promise<Finding[]> {
  const note = "not loaded; `ringside-mcp doctor hyperdbg` with the same flags tries it";
  return [
    ...(await look("libhyperdbg.dll", () => ({
      path: locateLibrary(settings ?? { library: undefined, connection: { mode: "local" } }),
      note,
    }))),
    ...(await look("Node for Windows", () => ({ path: windowsRuntime().node }))),
    ...(await look("koffi", () => ({ path: locateKoffi() }))),
  ];
}

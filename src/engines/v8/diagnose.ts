import { type Finding, look, versioned } from "../../debugger/findings.ts";
import type { AdapterSettings } from "../../debugger/settings.ts";
import { RingsideError } from "../../errors.ts";
import { findPrograms } from "../../platform/find-program.ts";
import { findBrowser } from "./browser/find.ts";

export async function diagnose({ node, chrome }: AdapterSettings): Promise<Finding[]> {
  const browser = () => {
    const path = findBrowser(chrome?.path);
    // On Windows, --version opens a window.
    return process.platform === "win32" ? { path } : versioned(path);
  };
  return [
    ...(await look("node", () => versioned(findNode(node?.nodePath ?? process.execPath)))),
    ...(await look("browser", browser, { optional: true })),
  ];
}

function findNode(wanted: string): string {
  const [path] = findPrograms(wanted);
  if (path) return path;
  throw new RingsideError("ENGINE_MISSING", `${wanted} was not found.`, {
    next: "Correct adapters.node.nodePath in the configuration, or remove it.",
  });
}

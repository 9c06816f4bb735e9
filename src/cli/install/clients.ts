// Where each MCP client keeps its list of servers.
import { homedir } from "node:os";
import { join } from "node:path";
import { entriesOf } from "../../platform/find-program.ts";

export interface Listing {
  file: string;
  /** The keys that lead to the list. */
  keys: string[];
  /** What this client wants in an entry besides the command. */
  extra?: Record<string, string>;
}

export type Scope = "user" | "project" | "local";

function applicationData(): string {
  if (process.platform === "win32") return process.env.APPDATA ?? join(homedir(), "AppData", "Roaming");
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  return process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
}

/** Packaged as MSIX, Claude Desktop reads a private copy of the roaming folder. */
function claudeDesktopFolder(): string {
  const packages = process.env.LOCALAPPDATA && join(process.env.LOCALAPPDATA, "Packages");
  const packaged = packages && entriesOf(packages).find((name) => name.startsWith("Claude_"));
  return join(packages && packaged ? join(packages, packaged, "LocalCache", "Roaming") : applicationData(), "Claude");
}

export function clientsFor(project: string): Record<string, Partial<Record<Scope, Listing>>> {
  const home = homedir();
  const usual = (...path: string[]): Listing => ({ file: join(...path), keys: ["mcpServers"] });
  const vsCode = (...path: string[]): Listing => ({ file: join(...path), keys: ["servers"], extra: { type: "stdio" } });
  const codex = (folder: string): Listing => ({ file: join(folder, "config.toml"), keys: ["mcp_servers"] });
  const claude = usual(process.env.CLAUDE_CONFIG_DIR || home, ".claude.json");
  const projectKey = process.platform === "win32" ? project.replaceAll("\\", "/") : project;
  return {
    "claude-code": {
      user: claude,
      project: usual(project, ".mcp.json"),
      local: { ...claude, keys: ["projects", projectKey, "mcpServers"] },
    },
    "claude-desktop": { user: usual(claudeDesktopFolder(), "claude_desktop_config.json") },
    vscode: {
      user: vsCode(applicationData(), "Code", "User", "mcp.json"),
      project: vsCode(project, ".vscode", "mcp.json"),
    },
    cursor: { user: usual(home, ".cursor", "mcp.json"), project: usual(project, ".cursor", "mcp.json") },
    codex: { user: codex(process.env.CODEX_HOME || join(home, ".codex")), project: codex(join(project, ".codex")) },
    gemini: { user: usual(home, ".gemini", "settings.json"), project: usual(project, ".gemini", "settings.json") },
  };
}

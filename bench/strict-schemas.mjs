// The MCP inspector's strict check of tools/list. It is no test because the inspector takes over 100 MB to install.
// Usage: npm run setup && node bench/strict-schemas.mjs
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { CHECKOUT, HOME } from "../scripts/home.mjs";
import { BUNDLE } from "../scripts/lib/client.mjs";
import { run } from "../scripts/run.mjs";

const VERSION = "2.12.0";
const folder = join(CHECKOUT, ".cache", "tools", `inspector-${VERSION}`);
const inspector = join(folder, "node_modules", ".bin", "mcp-inspector");
const config = join(folder, "servers.json");
// The inspector needs Node 22 or later.
const PATH = join(CHECKOUT, ".cache", "tools", "node", "bin") + delimiter + process.env.PATH;

mkdirSync(folder, { recursive: true });
if (!existsSync(inspector)) {
  const spec = `@modelcontextprotocol/inspector@${VERSION}`;
  run(["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", spec], { env: { PATH } });
}

for (const flags of [[], ["--mock"], ["--read-only"]]) {
  const ringside = { command: "node", args: [BUNDLE, ...flags], env: { RINGSIDE_HOME: HOME } };
  writeFileSync(config, JSON.stringify({ mcpServers: { ringside } }));
  const args = ["--cli", "--config", config, "--server", "ringside", "--method", "tools/list", "--strict"];
  const env = { ...process.env, PATH, MCP_INSPECTOR_SECRET_STORE: "memory" };
  const { status, stdout } = spawnSync(inspector, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const outcome = status === 0 ? `${JSON.parse(stdout).tools.length} tools pass` : `failed with exit code ${status}`;
  console.log(`${flags.join(" ") || "no flags"}: ${outcome}`);
  if (status !== 0) process.exitCode = 1;
}

// Packs and installs Ringside as a user does, from copies, so that nothing is rebuilt under other tests.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll } from "vitest";
import { CHECKOUT } from "../support/client.ts";

export const ADDON = "prebuilds/win32-x64/ringside-mcp.node";

/** The output of a program that must succeed. What an outer `npm test` says about itself is left out. */
export async function output(cwd: string, [program = "", ...args]: string[], extra = {}): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(?:npm_(?!config_)|GIT_)/.test(name));
  const env = { ...Object.fromEntries(inherited), ...extra };
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

/** A folder outside the checkout, removed after the file's tests. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "ringside-package-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }), 60_000);
  return folder;
}

/** What a clone would hold if the working tree were committed. */
export async function copySources(to: string): Promise<void> {
  const listed = await output(CHECKOUT, ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of listed.split("\0"))
    if (file && existsSync(join(CHECKOUT, file))) cpSync(join(CHECKOUT, file), join(to, file));
}

/** Installs into a new project, and returns the package's folder. */
export async function install(project: string, args: string[], env = {}): Promise<string> {
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  // As variables, these also reach the npm that prepares a git dependency.
  const quick = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };
  await output(project, ["npm", "install", "--prefix", project, ...args], { ...quick, ...env });
  return join(project, "node_modules", "ringside-mcp");
}

// Packs and installs Ringside as a user does, from copies, so that nothing is rebuilt under other tests.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { afterAll } from "vitest";
import { extraCertificates } from "../../support/certificates.ts";
import { CHECKOUT } from "../../support/client.ts";

export const ADDON = "prebuilds/win32-x64/ringside-mcp.node";
export const DAC_HELPER = "prebuilds/win32-x64/ringside-dac-x86.exe";

/** As variables, these also reach the npm that prepares a git dependency. */
export const QUICK = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };
const BUILD_TOOL = /mingw|^(?:[\w-]+-)?(?:g?cc|[gc]\+\+|clang|ld|lld|as)\b|^(?:c?make|gmake|ninja|dotnet|nuget|python)/;

/** A PATH with every program of this one but the compilers and build tools. */
export function pathWithoutCompilers(parent: string): string {
  const bin = join(parent, "bin");
  mkdirSync(bin);
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => existsSync(folder));
  // Reversed, so that the first on PATH wins.
  const programs = new Map(folders.reverse().flatMap((folder) => readdirSync(folder).map((file) => [file, folder])));
  for (const [file, folder] of programs) if (!BUILD_TOOL.test(file)) symlinkSync(join(folder, file), join(bin, file));
  return bin;
}

/** The output of a program that must succeed. What an outer `npm test` says about itself is left out. */
export async function output(cwd: string, [program = "", ...args]: string[], extra = {}): Promise<string> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(?:npm_(?!config_)|npm_config_local_prefix|GIT_|RINGSIDE_BUNDLE)/.test(name),
  );
  const env = { ...Object.fromEntries(inherited), ...extraCertificates(), ...extra };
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
  await output(project, ["npm", "install", "--prefix", project, ...args], { ...QUICK, ...env });
  return join(project, "node_modules", "ringside-mcp");
}

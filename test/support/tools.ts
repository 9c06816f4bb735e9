// The programs that scripts/lib/prepare.mjs installs from conda-forge.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { CHECKOUT } from "./client.ts";

/** Without micromamba nothing was installed, and the program on PATH is used. */
export function toolPath(name: string, program = name): string {
  const folder = join(CHECKOUT, ".cache", "tools", name);
  const places = [join(folder, "bin", program), join(folder, `${program}.exe`)];
  return places.find((path) => existsSync(path)) ?? program;
}

/** Node 22 or later. */
export const NEWEST_NODE = toolPath("node");

/** conda-forge's Python for Windows, built by MSVC, with debugpy. */
export const WINDOWS_PYTHON = toolPath("windows-python", "python");

/** Microsoft's shader compiler, from the Windows SDK, with no symbols. */
export const fxcFor = (arch: string) => join(CHECKOUT, ".cache", "tools", "fxc", arch, "fxc.exe");

export const OLDEST_PYTHON = toolPath("oldest-python", "python");
export const NEWEST_PYTHON = toolPath("newest-python", "python");

/** node_modules, with ts-jest and webpack. */
export const BUNDLERS = join(CHECKOUT, ".cache", "tools", "bundlers", "node_modules");

/** For PATH: a folder's programs come before Debian's. */
export const pathWith = (name: string) =>
  [join(CHECKOUT, ".cache", "tools", name, "bin"), process.env.PATH].join(delimiter);

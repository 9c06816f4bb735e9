import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { RingsideError } from "../../../../errors.ts";
import { inheritedEnvironment } from "../../../../platform/environment.ts";
import { findPrograms } from "../../../../platform/find-program.ts";

const PROBE_MS = 20_000;
const PROBE = ["-nx", "-batch", "-ex", "python import gdb.dap; print('has DAP', gdb.VERSION)"];
const OLDEST = 15;
const FOLDERS =
  process.platform === "win32"
    ? ["ucrt64", "mingw64"].map((name) => `C:\\msys64\\${name}\\bin`)
    : ["/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/opt/local/bin"];
const INSTALL: Partial<Record<NodeJS.Platform, string>> = {
  win32: "`pacman -S mingw-w64-ucrt-x86_64-gdb` in MSYS2",
  darwin: "`brew install gdb`",
};
const LINUX_INSTALL = "`sudo apt install gdb` (Debian 13, Ubuntu 24.04 or later) or `conda install -c conda-forge gdb`";

const usable = new Set<string>();

async function isUsable(path: string): Promise<boolean> {
  if (usable.has(path)) return true;
  const options = { env: inheritedEnvironment(), timeout: PROBE_MS, windowsHide: true };
  const { stdout } = await promisify(execFile)(path, PROBE, options).catch(() => ({ stdout: "" }));
  if (Number(/^has DAP (\d+)/m.exec(stdout)?.[1]) >= OLDEST) usable.add(path);
  return usable.has(path);
}

/** The first gdb that has a debug adapter, and those before it that have none. */
export async function findGdb(configured: string | undefined): Promise<{ path: string; passedOver: string[] }> {
  const found = configured
    ? findPrograms(configured)
    : ["gdb", "gdb-multiarch"].flatMap((n) => findPrograms(n, FOLDERS));
  for (const [index, path] of found.entries())
    if (await isUsable(path)) return { path, passedOver: found.slice(0, index) };
  const cause =
    found.length > 0 ? `Passed over for lack of DAP: ${found.join(", ")}.` : `${configured ?? "gdb"} was not found.`;
  throw new RingsideError("ENGINE_MISSING", `${cause} gdb ${OLDEST} or later, built with Python, is needed.`, {
    next: `Run ${INSTALL[process.platform] ?? LINUX_INSTALL}, or set adapters.gdb.path in the configuration.`,
  });
}

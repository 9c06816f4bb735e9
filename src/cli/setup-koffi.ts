import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { findClient, runClient, type Step } from "../engines/dbgeng/setup/clients.ts";
import { publish, withStaging } from "../engines/dbgeng/setup/staging.ts";
import { windowsKoffi } from "../engines/hyperdbg/koffi.ts";
import { RingsideError } from "../errors.ts";
import { dataFolder } from "../platform/folders.ts";

const BINARY = "node_modules/@koromix/koffi-win32-x64";

export function koffiStep(): Step | undefined {
  const { version, folder } = windowsKoffi();
  const isWhole = () => existsSync(join(folder, BINARY));
  if (isWhole()) return undefined;
  const npm = findClient("npm");
  if (!npm) throw new RingsideError("SETUP_FAILED", "Fetching koffi for Windows needs npm on PATH.");
  return {
    title: `Fetching koffi ${version} for Windows with npm`,
    run: (signal) =>
      withStaging(dataFolder(), async (scratch) => {
        const staged = join(scratch, "koffi");
        await mkdir(staged);
        // --force lets npm install a package that is meant for another system.
        const args = ["install", "--prefix", staged, "--force", "--ignore-scripts", "--no-audit", "--no-fund"];
        const packages = [`koffi@${version}`, `@koromix/koffi-win32-x64@${version}`];
        await runClient(npm, [...args, "--omit=optional", ...packages], scratch, { signal });
        await publish(staged, folder, isWhole);
      }),
  };
}

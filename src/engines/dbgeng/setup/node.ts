import { existsSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { RingsideError } from "../../../errors.ts";
import { dataFolder } from "../../../platform/folders.ts";
import { wineNode } from "../../../platform/wine.ts";
import { findClient, runClient, type Step } from "./clients.ts";
import { publish, withStaging } from "./staging.ts";

/** The release line that is known to run on Wine 8. */
const NODE_MAJOR = 22;

export function nodeStep(): Step | undefined {
  const isWhole = () => existsSync(wineNode());
  if (isWhole()) return undefined;
  // Where the client is a shell function, as its installer leaves it, only these variables name the program.
  const named = [process.env.MAMBA_EXE, process.env.CONDA_EXE].filter((path) => path !== undefined);
  const client = findClient("micromamba", "mamba", "conda", ...named);
  if (!client)
    throw new RingsideError("SETUP_FAILED", "Fetching Node for Windows needs micromamba, mamba or conda on PATH.", {
      next: `Install micromamba (https://mamba.readthedocs.io), or copy node.exe from Node ${NODE_MAJOR} for Windows x64 to ${wineNode()}.`,
    });
  return {
    title: `Fetching Node ${NODE_MAJOR} for Windows from conda-forge`,
    run: (signal) =>
      withStaging(dataFolder(), async (scratch) => {
        const environment = join(scratch, "environment");
        const args = ["create", "--yes", "--prefix", environment, "--override-channels", "--channel", "conda-forge"];
        // A package cache of its own: one shared with an interrupted or simultaneous run can be half written.
        const env = { ...process.env, CONDA_SUBDIR: "win-64", CONDA_PKGS_DIRS: join(scratch, "packages") };
        await runClient(client, [...args, "--no-deps", `nodejs=${NODE_MAJOR}`], scratch, { env, signal });
        const staged = join(scratch, "node");
        await mkdir(staged);
        await copyFile(join(environment, "node.exe"), join(staged, "node.exe"));
        await publish(staged, dirname(wineNode()), isWhole);
      }),
  };
}

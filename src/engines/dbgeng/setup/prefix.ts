import { existsSync } from "node:fs";
import { join } from "node:path";
import { RingsideError } from "../../../errors.ts";
import { dataFolder } from "../../../platform/folders.ts";
import { findWine, HOW_TO_GET_WINE, wineEnvironment, winePrefix } from "../../../platform/wine.ts";
import { runClient, type Step } from "./clients.ts";
import { publish, withStaging } from "./staging.ts";

export function prefixStep(): Step | undefined {
  const wine = findWine();
  if (!wine) throw new RingsideError("SETUP_FAILED", "Wine is not on PATH.", { next: `${HOW_TO_GET_WINE}.` });
  const isWhole = () => existsSync(join(winePrefix(), "system.reg"));
  if (isWhole()) return undefined;
  return {
    title: "Making a Wine prefix",
    run: (signal) =>
      withStaging(dataFolder(), async (scratch) => {
        const prefix = join(scratch, "wine");
        // With no display, Wine shows no window while it works.
        const { DISPLAY: _x11, WAYLAND_DISPLAY: _wayland, ...env } = wineEnvironment(prefix);
        try {
          await runClient(wine.loader, ["wineboot.exe", "--init"], scratch, { env, signal });
          // Node refuses to start on Windows 7, which Wine 8 claims to be.
          await runClient(wine.loader, ["winecfg.exe", "-v", "win10"], scratch, { env, signal });
          // The server writes the registry as it ends.
          await runClient(wine.server, ["--wait"], scratch, { env, signal });
        } catch (error) {
          // This ends the scratch prefix's processes and no others. It fails if there are none.
          await runClient(wine.server, ["--kill"], scratch, { env }).catch(() => {});
          throw error;
        }
        await publish(prefix, winePrefix(), isWhole);
      }),
  };
}

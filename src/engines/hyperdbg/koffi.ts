import { join } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { dataFolder } from "../../platform/folders.ts";

/** npm installs koffi's binary for this system only, so the set-up keeps a copy for the host under Wine. */
export function windowsKoffi() {
  const version = manifest.dependencies.koffi;
  const folder = join(dataFolder(), "koffi", version);
  return { version, folder, module: join(folder, "node_modules", "koffi") };
}

// Where a checkout keeps what the set-up fetches.
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = resolve(fileURLToPath(new URL("..", import.meta.url)));
export const HOME = resolve(process.env.RINGSIDE_HOME || join(CHECKOUT, ".cache", "ringside"));

/** The folder of dbgeng.h in the newest engine that the set-up fetched. */
export function engineHeaders() {
  const engines = join(HOME, "data", "dbgeng");
  const folder = (existsSync(engines) ? readdirSync(engines) : [])
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
    .map((version) => join(engines, version, "inc"))
    .find((inc) => existsSync(join(inc, "dbgeng.h")));
  if (!folder) throw new Error(`dbgeng.h is not under ${engines}. Run \`npm run setup\` first.`);
  return folder;
}

// What npm runs by itself: `prepare` after an install from git or in a clone, and `prepack` before `npm pack`.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "./home.mjs";
import { hasEngine } from "./lib/prepare.mjs";
import { main, run } from "./run.mjs";

const bundle = () => run([process.execPath, "scripts/bundle.mjs"]);
const buildAddon = () => run([process.execPath, "scripts/build-addon.mjs"]);

function isAddonCurrent() {
  const changed = (path) => statSync(join(CHECKOUT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const sources = readdirSync(join(CHECKOUT, "native"), { recursive: true }).map((name) => join("native", name));
  return changed("prebuilds/win32-x64/ringside-mcp.node") >= Math.max(...[...sources, "CMakeLists.txt"].map(changed));
}

/** Leaves an existing bundle alone, since a server may be running from it. The scripts that run `npm ci` build next. */
function prepare() {
  if (process.env.npm_command === "ci" || existsSync(join(CHECKOUT, "dist", "ringside-mcp.js"))) return;
  bundle();
  if (!hasEngine()) return;
  try {
    buildAddon();
  } catch {
    console.error("Going on without the addon. `ringside-mcp doctor` says how to get it.");
  }
}

/** A tarball always has the addon. */
function prepack() {
  if (!isAddonCurrent()) {
    if (!hasEngine())
      throw new Error("The addon is not built, and needs the headers of Microsoft's engine. Run `npm run package`.");
    buildAddon();
  }
  bundle();
}

main({ prepare, prepack }[process.argv[2]]);

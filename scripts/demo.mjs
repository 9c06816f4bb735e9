// `npm run demo`: installs and builds what the demo needs, and runs it.
import { prepare } from "./prepare.mjs";
import { main, run } from "./run.mjs";

main(() => {
  prepare(["wine", "addon", "programsWithPdbs"]);
  run([process.execPath, "examples/demo.mjs", ...process.argv.slice(2).filter((arg) => arg !== "--yes")]);
});

// `npm run demo`: a Windows crash dump where DbgEng is set up, or --yes lets it be; otherwise a Node program.
import { hasEngine, prepare, prepareBundle } from "./lib/prepare.mjs";
import { main, run } from "./run.mjs";

main(() => {
  const onDbgEng = hasEngine() || process.argv.includes("--yes");
  if (onDbgEng) prepare(["wine", "addon", "programsWithPdbs"]);
  else prepareBundle();
  run([process.execPath, `examples/demo-${onDbgEng ? "dump" : "node"}.mjs`]);
  if (!onDbgEng)
    console.log(
      "\nFor a Windows crash dump, accept the licence of Microsoft's engine (docs/setup.md): npm run demo -- --yes",
    );
});

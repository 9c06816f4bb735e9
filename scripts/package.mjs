// `npm run package`: installs what the addon's build needs, and writes the tarball into the checkout.
import { prepare } from "./lib/prepare.mjs";
import { main, run } from "./run.mjs";

main(() => {
  prepare(["wine", "addon"]);
  run(["npm pack --loglevel=warn"], { shell: true });
});

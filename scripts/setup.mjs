// `npm run setup`: installs and builds everything that `npm test` needs, and checks nothing.
import { prepare } from "./prepare.mjs";
import { main } from "./run.mjs";
import { SYSTEM_PACKAGES } from "./toolchain.mjs";

main(() => prepare(Object.keys(SYSTEM_PACKAGES)));

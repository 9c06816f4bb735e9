// `npm run setup`: installs and builds everything that `npm test` needs, and checks nothing.
import { prepareForTests } from "./lib/prepare.mjs";
import { main } from "./run.mjs";

main(prepareForTests);

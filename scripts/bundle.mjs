// Bundles the server and the host processes into dist/, or into the folder given as the first argument.
import { rmSync } from "node:fs";
import { build } from "esbuild";
import { unusedModules } from "./unused-modules.mjs";

const outdir = process.argv[2] ?? "dist";
const shared = { bundle: true, platform: "node", target: "node20", mainFields: ["module", "main"], outdir };

rmSync(outdir, { recursive: true, force: true });
await build({
  ...shared,
  entryPoints: { "ringside-mcp": "src/cli/main.ts" },
  format: "esm",
  // Each engine becomes a chunk that loads on first use.
  splitting: true,
  // The simulated target carries its source.
  loader: { ".c": "text" },
  plugins: [unusedModules],
  minifySyntax: true,
  minifyWhitespace: true,
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
});
await build({
  ...shared,
  entryPoints: { "dbgeng-host": "src/engines/dbgeng/host/main.ts" },
  format: "cjs",
  outExtension: { ".js": ".cjs" },
});

// Bundles the server and the host processes into dist/, or into the folder given as the first argument.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build, transform } from "esbuild";
import { thirdPartyNotices } from "./lib/notices.mjs";
import { embedStartChunks } from "./lib/start-chunks.mjs";
import { innerMetafiles, unusedModules } from "./lib/unused-modules.mjs";

const outdir = process.argv[2] ?? "dist";
const shared = {
  bundle: true,
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  metafile: true,
  outdir,
};

/** Node's own modules that take milliseconds to load, and so are loaded on first use. */
const SLOW_TO_LOAD = /(?<=import_\w+)=(require\("node:(?:crypto|fs\/promises|child_process|os)"\))/g;

/** CommonJS starts sooner and lets src/cli/bin.ts cache compiled code, but esbuild can split only ES modules. */
async function writeAsCommonJs({ path, text }) {
  const { code } = await transform(text, {
    format: "cjs",
    minifyWhitespace: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__fileUrl" },
    banner: '"use strict";const __fileUrl=require("node:url").pathToFileURL(__filename).href;',
  });
  writeFileSync(path, code.replace(SLOW_TO_LOAD, "=new Proxy({},{get:(_,name)=>$1[name]})"));
}

const { outputFiles, metafile } = await build({
  ...shared,
  entryPoints: ["src/cli/main.ts"],
  entryNames: "main-[hash]",
  format: "esm",
  // Each engine becomes a chunk that loads on first use.
  splitting: true,
  // The simulated target carries its source, and debugpy is sent Python.
  loader: { ".c": "text", ".py": "text" },
  plugins: [unusedModules],
  minifySyntax: true,
  write: false,
});
rmSync(outdir, { recursive: true, force: true });
mkdirSync(outdir, { recursive: true });
writeFileSync(join(outdir, "package.json"), '{ "type": "commonjs" }\n');
await Promise.all(outputFiles.map(writeAsCommonJs));

const mainFile = outputFiles.map(({ path }) => basename(path)).find((name) => name.startsWith("main-"));
embedStartChunks(outdir, mainFile, metafile);
const starter = await build({
  ...shared,
  entryPoints: { "ringside-mcp": "src/cli/bin.ts" },
  format: "cjs",
  define: { MAIN_FILE: JSON.stringify(mainFile) },
});
const hosts = await build({
  ...shared,
  entryPoints: {
    "dbgeng-host": "src/engines/dbgeng/host/main.ts",
    "ringside-preload": "src/engines/v8/node/preload.ts",
    "heap-reader": "src/debugger/profile/heap-reader.ts",
    keeper: "src/platform/keeper/main.ts",
    "dap-escort": "src/engines/dap/escort/main.ts",
    "lldb-will": "src/engines/lldb/will.ts",
    "v8-will": "src/engines/v8/node/will.ts",
    "hyperdbg-host": "src/engines/hyperdbg/host/main.ts",
  },
  plugins: [unusedModules],
  format: "cjs",
  outExtension: { ".js": ".cjs" },
});

const metafiles = [metafile, starter.metafile, hosts.metafile, ...innerMetafiles];
writeFileSync(join(outdir, "THIRD-PARTY-NOTICES.txt"), thirdPartyNotices(metafiles));

// An esbuild plugin that leaves out what the server would parse at every start and never use.
import { readFile } from "node:fs/promises";
import { build as bundle, transform } from "esbuild";

const REPLACEMENTS = [
  // zod's messages in other languages.
  { filter: /[\\/]zod[\\/]v4[\\/]locales[\\/]index\.js$/, contents: 'export { default as en } from "./en.js";' },
  // The SDK needs a JSON Schema validator only in elicitInput; src/mcp/caller.ts checks its one field itself.
  {
    filter: /[\\/]validation[\\/]ajv-provider\.js$/,
    contents: `export class AjvJsonSchemaValidator {
      getValidator() { throw new Error("Ajv is left out of the bundle by scripts/lib/unused-modules.mjs."); }
    }`,
  },
];

/** The SDK builds a schema for every message of the protocol. Marked pure, those that nothing uses are dropped. */
async function withPureSchemas({ path }) {
  // Printed by esbuild first, so that each statement ends at the next line that starts with a word.
  const { code } = await transform(await readFile(path, "utf8"), { legalComments: "none" });
  const schema = /^((?:export )?const \w+Schema = )(.*?);\n(?=\w)/gms;
  return { contents: code.replace(schema, "$1/* @__PURE__ */ (() => $2)();\n") };
}

/** Through the named export `z`, all of zod counts as used. */
async function withZodNamespace({ path }) {
  const source = await readFile(path, "utf8");
  return { contents: source.replace('import { z } from "zod"', 'import * as z from "zod"'), loader: "ts" };
}

/** esbuild's record of what went into each self-contained module, which the outer build cannot see. */
export const innerMetafiles = [];

/**
 * The HTTP transport gets its own copy of zod and the protocol's schemas. Shared, they would move from the main file to
 * a chunk, which is compiled anew at every start.
 */
async function selfContained({ path }) {
  const options = { bundle: true, platform: "node", format: "esm", write: false, plugins: [sharedTrimming] };
  const { outputFiles, metafile } = await bundle({ ...options, entryPoints: [path], metafile: true });
  innerMetafiles.push(metafile);
  return { contents: outputFiles[0].text };
}

const sharedTrimming = {
  name: "shared-trimming",
  setup(build) {
    for (const { filter, contents } of REPLACEMENTS) build.onLoad({ filter }, () => ({ contents }));
    build.onLoad({ filter: /@modelcontextprotocol[\\/]sdk[\\/]dist[\\/]esm[\\/]types\.js$/ }, withPureSchemas);
    build.onLoad({ filter: /[\\/]src[\\/].*\.ts$/ }, withZodNamespace);
  },
};

export const unusedModules = {
  name: "unused-modules",
  setup(build) {
    build.onLoad({ filter: /[\\/]esm[\\/]server[\\/]streamableHttp\.js$/ }, selfContained);
    sharedTrimming.setup(build);
  },
};

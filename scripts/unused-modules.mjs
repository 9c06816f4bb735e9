// An esbuild plugin that leaves out what the server would parse at every start and never use.

const REPLACEMENTS = [
  // zod's messages in other languages.
  { filter: /[\\/]zod[\\/]v4[\\/]locales[\\/]index\.js$/, contents: 'export { default as en } from "./en.js";' },
  // The SDK needs a JSON Schema validator only in elicitInput; src/mcp/caller.ts checks its one field itself.
  {
    filter: /[\\/]validation[\\/]ajv-provider\.js$/,
    contents: `export class AjvJsonSchemaValidator {
      getValidator() { throw new Error("Ajv is left out of the bundle by scripts/unused-modules.mjs."); }
    }`,
  },
];

export const unusedModules = {
  name: "unused-modules",
  setup(build) {
    for (const { filter, contents } of REPLACEMENTS) build.onLoad({ filter }, () => ({ contents }));
  },
};

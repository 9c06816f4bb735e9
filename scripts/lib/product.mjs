// Lets plain Node use the server's own TypeScript.
import { build } from "esbuild";
import { CHECKOUT, HOME } from "../home.mjs";

/** Imports a module by its path in the checkout, such as `src/platform/windows.ts`. */
export async function importProduct(path) {
  // The product's modules find what the set-up fetched through this variable.
  process.env.RINGSIDE_HOME ||= HOME;
  const require = `import{createRequire}from"node:module";const require=createRequire(${JSON.stringify(import.meta.url)});`;
  const { outputFiles } = await build({
    absWorkingDir: CHECKOUT,
    entryPoints: [path],
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
    banner: { js: require },
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`);
}

// Every start needs some thirty shared chunks. Copied into the main file, they are read at once and share its compiled cache.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

/** Each chunk goes into Node's own cache, so that the chunks which load later get the same instance. */
const LOADER = `const __require=require;require=(name)=>{
const run=__chunks[name];if(!run)return __require(name);
const path=__filename.replace(/[^\\\\/]*$/,name.slice(2));
if(!__require.cache[path]){__require.cache[path]={id:path,filename:path,loaded:true,exports:{}};run(__require.cache[path],path)}
return __require.cache[path].exports};`;

export function embedStartChunks(outdir, mainFile, { outputs }) {
  const byName = new Map(Object.entries(outputs).map(([path, output]) => [basename(path), output]));
  const needed = new Set([mainFile]);
  for (const name of needed)
    for (const { path, kind, external } of byName.get(name).imports)
      if (kind === "import-statement" && !external) needed.add(basename(path));
  needed.delete(mainFile);
  const code = (name) => readFileSync(join(outdir, name), "utf8");
  const chunks = [...needed].map((name) => `"./${name}":(function(module,__filename){${code(name)}\n})`);
  writeFileSync(
    join(outdir, mainFile),
    `const __chunks={${chunks.join(",\n")}};\n${LOADER}\n(function(){${code(mainFile)}\n})();`,
  );
}

// launch.json may name a TypeScript file as its program, and leave it to outFiles to say where that is compiled to.
import { readdir, realpath } from "node:fs/promises";
import { dirname, join, parse } from "node:path";
import { pathToFileURL } from "node:url";
import { NEEDS_COMPILING, textOnDisk } from "../mismatch.ts";
import { type Origin, SourceMap } from "../source-map.ts";

const MAX_FOLDERS = 2000;

/** The script of the program's name whose map names the program. */
export async function compiledProgram(
  program: string,
  outFiles: string[],
  origin: Origin,
): Promise<string | undefined> {
  if (!NEEDS_COMPILING.test(program)) return undefined;
  const spellings = [program, await realpath(program)];
  const folders = outFiles
    .filter((glob) => !glob.startsWith("!"))
    .map((glob) => dirname(glob.replace(/[*?{[].*/s, "x")));
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const [path, { name, ext }] = [join(folder, entry.name), parse(entry.name)];
      if (entry.isDirectory() && !/^(?:\.|node_modules$)/.test(entry.name) && folders.length < MAX_FOLDERS)
        folders.push(path);
      if (name !== parse(program).name || !/^\.[cm]?js$/.test(ext)) continue;
      const reference = /\/\/# sourceMappingURL=(\S+)\s*$/.exec((await textOnDisk(path)) ?? "")?.[1];
      const map = reference && (await SourceMap.load(reference, pathToFileURL(path).href, origin));
      if (map instanceof SourceMap && spellings.some((file) => map.files.includes(file))) return path;
    }
  }
  return undefined;
}

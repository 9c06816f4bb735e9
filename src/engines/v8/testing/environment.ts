import { delimiter, dirname, join } from "node:path";
import { inheritedEnvironment } from "../../../platform/environment.ts";
import { TEST_VARIABLE } from "../node/names.ts";

/** As npm gives a script: the project's own programs come first on PATH. */
export function testEnvironment(cwd: string, given: Record<string, string>): Record<string, string> {
  const all = { ...inheritedEnvironment(), ...given };
  const isPath = (name: string) => (process.platform === "win32" ? name.toUpperCase() : name) === "PATH";
  const name = Object.keys(all).findLast(isPath) ?? "PATH";
  const folders = [cwd];
  for (let folder = cwd; dirname(folder) !== folder; folder = dirname(folder)) folders.push(dirname(folder));
  const path = [...folders.map((folder) => join(folder, "node_modules", ".bin")), all[name]].filter(Boolean);
  return { ...given, [name]: path.join(delimiter), [TEST_VARIABLE]: "1" };
}

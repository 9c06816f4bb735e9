import { readdirSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import which from "which";

/**
 * Every program of this name, best first: on PATH, then in `folders`, then with a version after the name, newest first.
 * Relative entries of PATH are passed over, as the working folder may be a stranger's project.
 */
export function findPrograms(name: string, folders: readonly string[] = []): string[] {
  if (isAbsolute(name)) return runnable([name]);
  const places = [...(process.env.PATH ?? "").split(delimiter), ...folders].filter((folder) => isAbsolute(folder));
  const versionOf = (entry: string) =>
    entry.startsWith(name) ? /^-?(\d+(?:\.\d+)*)(?:\.exe)?$/i.exec(entry.slice(name.length))?.[1] : undefined;
  const versioned = places
    .flatMap((folder) =>
      entriesOf(folder).map((entry) => ({ path: join(folder, entry), version: versionOf(entry) ?? "" })),
    )
    .filter(({ version }) => version)
    .sort((a, b) => b.version.localeCompare(a.version, "en", { numeric: true }));
  return runnable([...places.map((folder) => join(folder, name)), ...versioned.map(({ path }) => path)]);
}

function runnable(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => which.sync(path, { nothrow: true }) ?? []))];
}

export function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { dataFolder } from "../../../platform/folders.ts";

const ENGINE_FILES = ["dbgeng.dll", "dbghelp.dll", "dbgcore.dll", "dbgmodel.dll", "msdia140.dll"];

export interface InstalledEngine {
  readonly version: string;
  /** Holds the DLLs in amd64, x86 and arm64, and the headers in inc. */
  readonly root: string;
}

/** Holds one folder for each version that the set-up fetched. */
export function enginesFolder(): string {
  return join(dataFolder(), "dbgeng");
}

export function isWholeEngine(root: string): boolean {
  return ENGINE_FILES.every((file) => existsSync(join(root, "amd64", file)));
}

/** The newest whole engine that the set-up fetched. */
export function installedEngine(): InstalledEngine | undefined {
  const parent = enginesFolder();
  const versions = existsSync(parent) ? readdirSync(parent).filter((name) => /^\d/.test(name)) : [];
  return versions
    .sort((a, b) => compareVersions(b, a))
    .map((version) => ({ version, root: join(parent, version) }))
    .find(({ root }) => isWholeEngine(root));
}

/** Orders texts by the numbers in them. */
export function compareVersions(a: string, b: string): number {
  const [left = [], right = []] = [a, b].map((text) => text.match(/\d+/g)?.map(Number));
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const difference = (left[index] ?? 0) - (right[index] ?? 0);
    if (difference) return difference;
  }
  return 0;
}

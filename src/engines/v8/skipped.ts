// The code that steps pass over: packages, and launch.json's skipFiles.

import { matchesWildcard } from "../../base/strings.ts";
import { isLibrary, type Script } from "./scripts.ts";
import type { Origin } from "./source-map.ts";

/** `source` is where its map leads. Of the patterns that match, the last decides, and one with `!` takes a file back. */
export function isSkipped(script: Script, source: string | undefined, { skipFiles = [] }: Origin): boolean {
  const files = [script.file, source ?? script.file].map((file) => file.replaceAll("\\", "/"));
  const last = skipFiles.findLast((glob) => {
    const pattern = glob
      .replace(/^!/, "")
      .replaceAll("\\", "/")
      .replace(/\*\*\/?/g, "*");
    return files.some((file) => matchesWildcard(pattern, file) || matchesWildcard(`*/${pattern}`, file));
  });
  return last === undefined ? files.some(isLibrary) : !last.startsWith("!");
}

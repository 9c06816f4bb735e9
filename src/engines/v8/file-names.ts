// How a breakpoint's words for a file are matched with the paths and URLs of scripts.
import { realpath } from "node:fs/promises";
import { isAbsolute, resolve } from "node:path";
import { fileName, matchesWildcard } from "../../base/strings.ts";
import { isLibrary } from "./scripts.ts";
import { isShare, type Origin, pathOf } from "./source-map.ts";

/** Whether a file is the one that a breakpoint names: by its path, its ending, or a pattern with `*`. */
export function isMeant(wanted: string, file: string): boolean {
  const [pattern = "", path = ""] = [wanted, file].map((text) => text.replaceAll("\\", "/").replace(/^\.\//, ""));
  if (isLibrary(path) && !pattern.includes("node_modules"))
    return pattern.includes("/") && path.endsWith(`/node_modules/${pattern}`);
  return matchesWildcard(pattern, path) || (!isAbsolute(wanted) && matchesWildcard(`*/${pattern}`, path));
}

/** Whether `wanted` is the file's package, or its path from that package's name on, as stacks show it. */
export function isInPackage(wanted: string, file: string): boolean {
  const path = file.replaceAll("\\", "/").split("/node_modules/").at(-1) ?? "";
  return isLibrary(file) && wanted !== "" && `${path}/`.startsWith(`${wanted}/`);
}

/** The file as Node names it, which is with its links followed. Undefined where there is none on this machine. */
export async function realFile(wanted: string, origin: Origin): Promise<string | undefined> {
  const path = wanted.startsWith("file:") ? pathOf(wanted, origin) : wanted;
  if (isShare(path) || (!origin.root && !isAbsolute(path))) return undefined;
  return realpath(resolve(origin.root ?? "", path)).catch(() => undefined);
}

/**
 * Accepts the URL of every file that `isMeant` does, and more, as hits are checked in full. It holds only the end of
 * the file's name, which a URL may have escaped and followed with a query, so no pattern is slow in the target.
 */
export function urlPattern(file: string): string {
  const name = fileName(file);
  const ending = [...(name.split("*").at(-1) ?? "")].map(spellings).join("");
  return `^(?!node:)${name.includes("*") ? ".*" : "(?:.*[\\\\/])?"}${ending}(?:[?#].*)?$`;
}

function spellings(character: string): string {
  const cases = [...new Set([character, character.toLowerCase(), character.toUpperCase()])];
  const escaped = (text: string) => Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&");
  const forms = cases.flatMap((text) =>
    /^\w$/.test(text) ? [text] : [text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), escaped(text)],
  );
  return `(?:${forms.join("|")})`;
}

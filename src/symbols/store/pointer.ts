import { isAbsolute, relative, resolve, sep } from "node:path";
import type { Place } from "../symbol-path.ts";

export const POINTER_FILE = "file.ptr";

/** The file that a file.ptr names, if it lies under one of `named`. Nothing is touched to decide that. */
export function pointerTarget(text: string, named: Place[]): { file: string; under: Place } | undefined {
  const written = /^PATH:(.+)/.exec(text)?.[1]?.trim();
  if (!written || !isAbsolute(written)) return undefined;
  const file = resolve(written);
  const under = named.find((place) => {
    if (place.kind === "http") return false;
    const below = relative(place.location, file);
    return below !== "" && !isAbsolute(below) && !below.split(sep).some((part) => /^\.\.[. ]*$/.test(part));
  });
  return under && { file, under };
}

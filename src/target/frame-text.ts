// Frames in words, for results and for the details that an engine gives a crash.
import { hex } from "../base/numbers.ts";
import { clipped, fileName } from "../base/strings.ts";
import type { Frame, SourcePosition } from "./model.ts";

export const MAX_NAME_LENGTH = 200;
const CHAIN_LENGTH = 8;
const MAX_FOLDERS = 8;
const MAIN = /^w?(?:main|WinMain)$/;

const NAMED_BY_FOLDER = /^(?:__init__\.py|mod\.rs)$/;
const IN_PACKAGE = /^.*[\\/](?:node_modules|(?:site|dist)-packages)[\\/](.+)$/;

/** A package's file goes by its path in there. Any other goes by its name, with the folders that tell it from `others`. */
export function positionText({ file, line }: SourcePosition, others: string[] = []): string {
  const inPackage = IN_PACKAGE.exec(file)?.[1];
  if (inPackage) return `${inPackage.replaceAll("\\", "/")}:${line}`;
  const name = fileName(file);
  const ending = (path: string, length: number) => path.split(/[\\/]/).slice(-length).join("/");
  const rivals = others.filter((other) => other !== file && fileName(other) === name && !IN_PACKAGE.test(other));
  let length = NAMED_BY_FOLDER.test(name) ? 2 : 1;
  while (length < MAX_FOLDERS && rivals.some((other) => ending(other, length) === ending(file, length))) length++;
  return `${length > 1 && length < MAX_FOLDERS ? ending(file, length) : name}:${line}`;
}

export function whereText({ function: name, source, module, moduleOffset, address }: Frame): string | undefined {
  if (source) return positionText(source);
  // In a stripped program, only the address tells one frame from the next.
  if (!name && module !== undefined && moduleOffset === undefined && address !== undefined)
    return `${hex(address)} in ${module}`;
  if (module !== undefined) return moduleOffset === undefined ? module : `${module}+${hex(moduleOffset)}`;
  return address === undefined ? undefined : hex(address);
}

/** Its function and its place, for a frame that stands outside a stack. */
export function frameText(frame: Frame): string {
  return [frame.function && clipped(frame.function, MAX_NAME_LENGTH), whereText(frame)].filter(Boolean).join(" ");
}

/** A stack on one line. Of the system's frames it keeps only the one that the program's code called. */
export function chainText(frames: Frame[]): string {
  const own = frames.filter(
    (frame, at) =>
      !frame.system || (frames[at + 1]?.system === false && frames.slice(0, at).every((one) => one.system)),
  );
  const main = own.findIndex((frame) => MAIN.test(frame.function ?? ""));
  const all = own.length > 0 ? own.slice(0, main + 1 || undefined) : frames;
  const texts = all
    .slice(0, CHAIN_LENGTH)
    .map(
      (frame) =>
        ((frame.system && own.length > 0 && frame.function) || frameText(frame)) + (frame.guess ? " (guess)" : ""),
    );
  return [...texts, ...(all.length > CHAIN_LENGTH ? ["..."] : [])].join(" < ") || "no stack was recorded";
}

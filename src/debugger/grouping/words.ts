// What the tool, the table and the report all say of a grouping.
import type { CrashGroup, Grouping } from "./batch.ts";

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Our own words only. */
export function headline({ groups, unreadable, skipped }: Grouping): string {
  const read = groups.reduce((sum, { names }) => sum + names.length, 0);
  return [
    `${counted(read, "dump")} in ${counted(groups.length, "group")}`,
    unreadable.length > 0 && `${unreadable.length} unreadable`,
    skipped > 0 && `${counted(skipped, "other file")} skipped`,
    groups.some(({ example }) => example.simulated) && "simulated",
  ]
    .filter(Boolean)
    .join(", ");
}

export function causeText({ signature, example }: CrashGroup): string {
  return [signature.code, example.crash?.name].filter(Boolean).join(" ");
}

export function framesText({ signature }: CrashGroup): string {
  return `${signature.frames.join(" < ") || "no frame in a module"}${signature.guess ? " (guess)" : ""}`;
}

/** Our own words only. */
export function caveats({ groups }: Grouping): string[] {
  const byOffset = groups.some(({ signature }) => signature.frames.some((name) => /\+0x[\da-f]+$/.test(name)));
  return [
    ...(byOffset ? ["Frames without symbols are compared by offset, so each build forms groups of its own."] : []),
    ...(groups.some(({ signature }) => signature.guess)
      ? ["A group marked (guess) rests on a frame that may not be a caller; images and symbols settle it."]
      : []),
  ];
}

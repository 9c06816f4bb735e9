import { RingsideError } from "../../../errors.ts";

export function damaged(why: string): RingsideError {
  return new RingsideError("DUMP_DAMAGED", `The dump is damaged: ${why}.`);
}

export function cutShort(size: number, needed: number): RingsideError {
  return new RingsideError("DUMP_DAMAGED", `The dump is cut short: it has ${size} bytes and needs ${needed} or more.`);
}

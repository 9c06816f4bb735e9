// Where a function's variables lie on the stack, as LLVM records it.
import { textAt } from "../bytes.ts";
import type { ImageSection } from "../pe.ts";
import { S_INLINESITE, S_INLINESITE_END, S_LOCAL, symbolRecords } from "./records.ts";

/** Where the offset lies in S_DEFRANGE_FRAMEPOINTER_REL and S_DEFRANGE_REGISTER_REL. A range and its gaps follow. */
const OFFSET_AT = new Map([
  [0x1142, 0],
  [0x1145, 4],
]);

export interface StackVariable {
  name: string;
  /** From the register that the frame's variables are found by. */
  offset: number;
  /** Where its scope begins. */
  start: number;
}

/** Those in scope at `rva`, from the first declared to the last. Inlined functions' own are left out. */
export function stackVariablesAt(symbols: Buffer, sections: ImageSection[], rva: number): StackVariable[] {
  const found: StackVariable[] = [];
  let [name, inlining] = ["", 0];
  for (const { kind, body } of symbolRecords(symbols)) {
    if (kind === S_INLINESITE || kind === S_INLINESITE_END) inlining += kind === S_INLINESITE ? 1 : -1;
    if (kind === S_LOCAL && body.length > 6) name = textAt(body, 6);
    const at = OFFSET_AT.get(kind);
    if (at === undefined || inlining > 0 || body.length < at + 12) continue;
    const start = (sections[body.readUInt16LE(at + 8) - 1]?.rva ?? Number.NaN) + body.readUInt32LE(at + 4);
    const holds = (from: number, size: number) => rva >= start + from && rva < start + from + size;
    let isLive = holds(0, body.readUInt16LE(at + 10));
    for (let gap = at + 12; isLive && gap + 4 <= body.length; gap += 4)
      isLive = !holds(body.readUInt16LE(gap), body.readUInt16LE(gap + 2));
    if (isLive) found.push({ name, offset: body.readInt32LE(at), start });
  }
  return found.sort((a, b) => a.start - b.start);
}

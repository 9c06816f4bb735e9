import type { Machine } from "../machine.ts";

/** Enough for the longest call instruction, prefixes aside. */
export const CALL_BYTES = 7;

/** Whether these `CALL_BYTES` bytes of code end in a call, as those before a return address do. */
export function endsInCall(machine: Machine, code: Uint8Array): boolean {
  const bytes = Buffer.from(code);
  if (machine.name === "ARM64") return isArm64Call(bytes.readUInt32LE(CALL_BYTES - 4));
  if (machine.name === "ARM")
    return isThumbCall(bytes.readUInt16LE(CALL_BYTES - 4), bytes.readUInt16LE(CALL_BYTES - 2));
  if (bytes[CALL_BYTES - 5] === 0xe8) return true;
  return [2, 3, 4, 6, 7].some((length) => indirectCallLength(bytes.subarray(CALL_BYTES - length)) === length);
}

/** `FF /2`, whose length follows from its ModRM and SIB bytes. */
function indirectCallLength([opcode, modrm = 0, sib = 0]: Uint8Array): number | undefined {
  if (opcode !== 0xff || ((modrm >> 3) & 7) !== 2) return undefined;
  const [mode, operand] = [modrm >> 6, modrm & 7];
  if (mode === 3) return 2;
  const hasSib = operand === 4;
  const absolute = mode === 0 && (hasSib ? sib & 7 : operand) === 5;
  return 2 + Number(hasSib) + (mode === 2 || absolute ? 4 : mode);
}

/** BL, or BLR with or without pointer authentication. */
function isArm64Call(instruction: number): boolean {
  return instruction >>> 26 === 0x25 || (instruction & 0xfefff000) >>> 0 === 0xd63f0000;
}

/** BL or BLX to a label, or BLX to a register. */
function isThumbCall(first: number, last: number): boolean {
  return ((first & 0xf800) === 0xf000 && (last & 0xc000) === 0xc000) || (last & 0xff87) === 0x4780;
}

// The records of a PDB that describe code and its stack frames. A record that is cut short ends its table.
import { partitionPoint } from "../../base/ranges.ts";
import { textAt } from "../bytes.ts";
import type { ImageSection } from "../pe.ts";

/** A stretch of an image, by its offset from the base. */
export interface CodeRange {
  rva: number;
  size: number;
}

export interface Procedure extends CodeRange {
  /** The offsets at which the prologue has ended and the last epilogue begins. */
  body: [start: number, end: number];
  frame?: FrameLayout;
  /** MSVC optimised it, and recorded only a home for each variable, not where its value is at each instruction. */
  untracked?: boolean;
}

export interface FrameLayout {
  /** From the stack pointer after the prologue to the return address, were there no `alloca` and no alignment. */
  size: number;
  /** The part of `size` that holds pushed registers. */
  savedRegisters: number;
  /** `edit and continue` is MSVC's Debug layout, whose `size` leaves out the room for callees' arguments. */
  style: "clang" | "msvc" | "edit and continue";
  /**
   * What locals are found by, if not the stack pointer. `own` lies a fixed way below the return address. `other` does
   * not: it is rounded for alignment, or is the parent's in a handler of exceptions.
   */
  framePointer?: "own" | "other";
  /** `alloca` or alignment moves the stack pointer by an amount that is not recorded. */
  dynamic: boolean;
  /** The offset of the first variable, which is the first parameter's home if there is one. */
  firstVariable?: number;
}

/** How to leave a stretch of x86 code. */
export interface FrameData<Program = number> extends CodeRange {
  locals: number;
  parameters: number;
  savedRegisters: number;
  /** Its text, or that text's offset in the table of names. The older FPO records have none. */
  program?: Program;
  usesFramePointer?: boolean;
}

export interface Contribution extends CodeRange {
  module: number;
}

export const PROCEDURE_KINDS = new Set([0x110f, 0x1110, 0x1146, 0x1147]);
const S_FRAMEPROC = 0x1012;
const S_REGREL32 = 0x1111;
export const S_LOCAL = 0x113e;
export const [S_INLINESITE, S_INLINESITE_END] = [0x114d, 0x114e];
const OPTIMISED_FOR_SPEED = 1 << 20;
const S_SEPCODE = 0x1132;
const S_COMPILE3 = 0x113c;
const EDIT_AND_CONTINUE = 0x100;
/** MSVC makes a function of each handler, as in "`main'::`1'::catch$0". */
const FUNCLET = /(?:catch|dtor|filt|fin)\$\d+$/;
export const S_PUB32 = 0x110e;
const PUBLIC_IS_FUNCTION = 2;
const HAS_ALLOCA = 1;
/** In S_FRAMEPROC's two fields for the register that locals and parameters are found by. */
const BY_FRAME_POINTER = 2;
const CONTRIBUTIONS_V2 = 0xeffe0000 + 20140516;
const FPO_STANDARD_FRAME = 3;
/** Frame data nests: each step of a prologue has a record inside the function's. */
const MAX_NESTING = 64;

/** Of one object file. Code that was moved out of a function as seldom run has an entry of its own. */
export function parseProcedures(symbols: Buffer, sections: ImageSection[]): Procedure[] {
  const procedures: Procedure[] = [];
  const separated: (CodeRange & { parent: number | undefined })[] = [];
  const rvaOf = (body: Buffer, offset: number, section: number) => {
    const start = sections[body.readUInt16LE(section) - 1]?.rva;
    return start === undefined ? undefined : start + body.readUInt32LE(offset);
  };
  let style: FrameLayout["style"] = "msvc";
  let current: Procedure | undefined;
  let isFunclet = false;
  let inlining = 0;
  // A Debug build has the flag for speed too, but never records where a variable moves.
  const [flagged, tracked] = [new Set<Procedure>(), new Set<Procedure | undefined>()];
  for (const { kind, body } of symbolRecords(symbols)) {
    if (PROCEDURE_KINDS.has(kind) && body.length >= 34) {
      const [rva, size] = [rvaOf(body, 28, 32), body.readUInt32LE(12)];
      current = rva === undefined ? undefined : { rva, size, body: [body.readUInt32LE(16), body.readUInt32LE(20)] };
      isFunclet = body.includes("$", 35) && FUNCLET.test(textAt(body, 35));
      if (current?.size) procedures.push(current);
    } else if (kind === S_FRAMEPROC && body.length >= 26 && current) {
      current.frame ??= frameLayout(body, style, isFunclet);
      if (style === "msvc" && body.readUInt32LE(22) & OPTIMISED_FOR_SPEED) flagged.add(current);
    } else if (kind === S_INLINESITE || kind === S_INLINESITE_END) {
      inlining += kind === S_INLINESITE ? 1 : -1;
    } else if (kind === S_LOCAL) {
      tracked.add(inlining === 0 ? current : undefined);
    } else if (kind === S_REGREL32 && body.length >= 4 && current?.frame) {
      current.frame.firstVariable ??= body.readInt32LE(0);
    } else if (kind === S_SEPCODE && body.length >= 28) {
      const rva = rvaOf(body, 16, 24);
      if (rva !== undefined) separated.push({ rva, size: body.readUInt32LE(8), parent: rvaOf(body, 20, 26) });
    } else if (kind === S_COMPILE3 && body.length >= 22) {
      if (!textAt(body, 22).startsWith("Microsoft")) style = "clang";
      else style = body.readUInt32LE(0) & EDIT_AND_CONTINUE ? "edit and continue" : "msvc";
    }
  }
  for (const procedure of flagged) if (tracked.size > 0 && !tracked.has(procedure)) procedure.untracked = true;
  const frames = new Map<number | undefined, Procedure["frame"]>(procedures.map(({ rva, frame }) => [rva, frame]));
  for (const { rva, size, parent } of separated)
    procedures.push({ rva, size, body: [0, size], frame: frames.get(parent) });
  return procedures.sort(byRva);
}

function frameLayout(body: Buffer, fileStyle: FrameLayout["style"], isFunclet: boolean): FrameLayout {
  const savedRegisters = body.readUInt32LE(12);
  const flags = body.readUInt32LE(22);
  const [locals, parameters] = [14, 16].map((shift) => ((flags >> shift) & 3) === BY_FRAME_POINTER);
  const own = parameters === true && !isFunclet;
  return {
    size: body.readUInt32LE(0) + savedRegisters,
    savedRegisters,
    style: fileStyle === "edit and continue" && !parameters ? "msvc" : fileStyle,
    framePointer: own ? "own" : locals ? "other" : undefined,
    dynamic: own && ((flags & HAS_ALLOCA) !== 0 || !locals),
  };
}

/** Where the public functions begin. */
export function parseEntryPoints(symbols: Buffer, sections: ImageSection[]): Set<number> {
  const entries = new Set<number>();
  for (const { kind, body } of symbolRecords(symbols)) {
    if (kind !== S_PUB32 || body.length < 10 || !(body.readUInt32LE(0) & PUBLIC_IS_FUNCTION)) continue;
    const section = sections[body.readUInt16LE(8) - 1];
    if (section) entries.add(section.rva + body.readUInt32LE(4));
  }
  return entries;
}

/** Which object file each stretch of code came from. */
export function parseContributions(table: Buffer, sections: ImageSection[]): Contribution[] {
  if (table.length < 4) return [];
  const step = table.readUInt32LE(0) === CONTRIBUTIONS_V2 ? 32 : 28;
  const contributions: Contribution[] = [];
  for (let at = 4; at + step <= table.length; at += step) {
    const section = sections[table.readUInt16LE(at) - 1];
    const size = table.readUInt32LE(at + 8);
    if (!section?.executable || size === 0) continue;
    contributions.push({ rva: section.rva + table.readUInt32LE(at + 4), size, module: table.readUInt16LE(at + 16) });
  }
  return contributions.sort(byRva);
}

export function parseFrameData(table: Buffer): FrameData[] {
  const records: FrameData[] = [];
  // Some linkers put a relocation before the records.
  for (let at = table.length % 32 === 4 ? 4 : 0; at + 32 <= table.length; at += 32) {
    records.push({
      rva: table.readUInt32LE(at),
      size: table.readUInt32LE(at + 4),
      locals: table.readUInt32LE(at + 8),
      parameters: table.readUInt32LE(at + 12),
      program: table.readUInt32LE(at + 20),
      savedRegisters: table.readUInt16LE(at + 26),
    });
  }
  return records.sort(byRva);
}

export function parseFpo(table: Buffer): FrameData[] {
  const records: FrameData[] = [];
  for (let at = 0; at + 16 <= table.length; at += 16) {
    const bits = table.readUInt8(at + 15);
    records.push({
      rva: table.readUInt32LE(at),
      size: table.readUInt32LE(at + 4),
      locals: table.readUInt32LE(at + 8) * 4,
      parameters: table.readUInt16LE(at + 12) * 4,
      savedRegisters: (bits & 7) * 4,
      usesFramePointer: bits >> 6 === FPO_STANDARD_FRAME,
    });
  }
  return records.sort(byRva);
}

/** Of the sorted ranges that hold `rva`, the one that begins last. */
export function rangeAt<Range extends CodeRange>(ranges: readonly Range[], rva: number): Range | undefined {
  const after = partitionPoint(ranges.length, (index) => (ranges[index]?.rva ?? 0) <= rva);
  return ranges.slice(Math.max(0, after - MAX_NESTING), after).findLast((range) => rva < range.rva + range.size);
}

export function* symbolRecords(bytes: Buffer): Generator<{ kind: number; body: Buffer }> {
  for (let at = 0; at + 4 <= bytes.length; ) {
    const end = at + 2 + bytes.readUInt16LE(at);
    if (end < at + 4 || end > bytes.length) return;
    yield { kind: bytes.readUInt16LE(at + 2), body: bytes.subarray(at + 4, end) };
    at = end;
  }
}

function byRva(one: CodeRange, other: CodeRange): number {
  return one.rva - other.rva;
}

import { hex } from "../../../../base/numbers.ts";
import type { ExceptionRecord } from "../../../../formats/windows-records.ts";
import type { Crash } from "../../../../target/model.ts";
import { describeMemoryFault } from "./access-violation.ts";
import { describeGccThrow, describeMsvcThrow } from "./cpp-exception.ts";
import {
  asPointer,
  type Decoded,
  detailsOf,
  type Evidence,
  placeOf,
  readPointer,
  readText,
  readUnsigned,
} from "./evidence.ts";
import { CODE, knownException } from "./exception-codes.ts";
import { fastFail } from "./fast-fail.ts";

const HEAP_FAILURES = new Map([
  [3n, "a block's header is corrupt"],
  [4n, "several blocks' headers are corrupt"],
  [5n, "a large block's header is corrupt"],
  [6n, "a buffer overrun"],
  [7n, "a buffer underrun"],
  [8n, "the block is not in use, as after a double free"],
  [9n, "an invalid argument, such as a pointer that is not a block"],
]);

/** Undefined where the record or the memory does not allow more than the code says. */
type Decoder = (record: ExceptionRecord, evidence: Evidence) => Promise<Decoded | undefined> | Decoded | undefined;

const DECODERS = new Map<number, Decoder>([
  [CODE.accessViolation, describeMemoryFault],
  [CODE.inPageError, describeMemoryFault],
  [CODE.guardPage, describeMemoryFault],
  [CODE.fastFail, describeFastFail],
  [CODE.stackOverflow, describeStackOverflow],
  [CODE.heapCorruption, describeHeapCorruption],
  [CODE.msvcThrow, describeMsvcThrow],
  [CODE.gccThrow, describeGccThrow],
  [CODE.clr, describeClrException],
  [CODE.wineStub, describeWineStub],
  [CODE.delayLoadModule, describeDelayLoad],
  [CODE.delayLoadProcedure, describeDelayLoad],
]);

export async function describeException(record: ExceptionRecord, evidence: Evidence): Promise<Crash> {
  const code = record.code >>> 0;
  const address = asPointer(evidence, record.address);
  const parameters = record.parameters.map((value) => asPointer(evidence, value));
  const decoded: Decoded = (await DECODERS.get(code)?.({ code, address, parameters }, evidence)) ?? {
    summary: wordsFor(code),
    details: detailsOf({ parameters: parameters.some(Boolean) ? parameters.map(hex).join(", ") : undefined }),
  };
  const { summary, details } = decoded;
  if (decoded.code) return { summary, code: decoded.code, details };
  // In a throw, the instruction is only the one after the call that raised it.
  const raised = code === CODE.msvcThrow || code === CODE.gccThrow || code === CODE.clr;
  const instruction = raised ? undefined : evidence.instruction?.text.replace(/\s+/g, " ").trim();
  return {
    summary,
    code: hex(code),
    name: knownException(code)?.name,
    location: placeOf(evidence, address),
    details: [...details, ...detailsOf({ instruction })],
  };
}

function wordsFor(code: number): string {
  const own = code & 0x20000000 ? ", a code that the program or a library defines" : "";
  return knownException(code)?.words ?? `Exception ${hex(code)}${own}`;
}

function describeFastFail({ parameters: [value] }: ExceptionRecord): Decoded | undefined {
  if (value === undefined) return undefined;
  const { subcode, words } = fastFail(value);
  const note = words.includes("overrun")
    ? undefined
    : "every fast fail has this code; its name does not mean an overrun";
  return { summary: `Fast fail: ${words}`, details: detailsOf({ subcode, note }) };
}

function describeStackOverflow({ code }: ExceptionRecord, { stackPointer }: Evidence): Decoded {
  return {
    summary: wordsFor(code),
    details: detailsOf({ "stack pointer": stackPointer ? hex(stackPointer) : undefined }),
  };
}

/** The parameter points at ntdll's HEAP_FAILURE_INFORMATION. Only the failures that all its versions number alike are named. */
async function describeHeapCorruption(record: ExceptionRecord, evidence: Evidence): Promise<Decoded | undefined> {
  const [information] = record.parameters;
  const version = information && (await readUnsigned(evidence, information, 4));
  if (!information || (version !== 1n && version !== 2n)) return undefined;
  const type = await readUnsigned(evidence, information + 8n, 4);
  const block = await readPointer(evidence, information + (evidence.pointerSize === 8 ? 24n : 16n));
  return {
    summary: wordsFor(record.code),
    details: detailsOf({
      "the heap reports": type === undefined ? undefined : (HEAP_FAILURES.get(type) ?? `failure type ${type}`),
      block: block ? hex(block) : undefined,
    }),
  };
}

function describeClrException({ code, parameters: [result] }: ExceptionRecord): Decoded | undefined {
  if (result === undefined) return undefined;
  return { summary: wordsFor(code), details: detailsOf({ HRESULT: hex(BigInt.asUintN(32, result)) }) };
}

/** The parameter points at a DelayLoadInfo, whose fields are each a pointer wide. */
async function describeDelayLoad(record: ExceptionRecord, evidence: Evidence): Promise<Decoded | undefined> {
  const [information] = record.parameters;
  if (!information) return undefined;
  const field = (index: number) => information + BigInt(index * evidence.pointerSize);
  const dll = await readText(evidence, await readPointer(evidence, field(3)));
  if (!dll) return undefined;
  const byName = await readUnsigned(evidence, field(4), 4);
  const name = byName ? await readText(evidence, await readPointer(evidence, field(5))) : undefined;
  return { summary: wordsFor(record.code), details: detailsOf({ DLL: dll, function: name }) };
}

/** Wine starts a program whose import is missing, and raises this when the program calls it. */
async function describeWineStub(
  { parameters: [dll, name = 0n] }: ExceptionRecord,
  evidence: Evidence,
): Promise<Decoded> {
  const wanted = name >> 16n ? await readText(evidence, name) : `ordinal ${name}`;
  return {
    summary: `The program called ${wanted ?? "a function"}, which ${(await readText(evidence, dll)) ?? "its DLL"} does not export`,
    details: [],
  };
}

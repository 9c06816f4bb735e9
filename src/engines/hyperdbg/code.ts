// Disassembly and the stack.
import type { Frame, Instruction, Module } from "../../debugger/model.ts";
import { hex } from "../../debugger/numbers.ts";
import { RingsideError } from "../../errors.ts";
import type { Link } from "./link.ts";
import { generalRegisters } from "./registers.ts";
import { PRINTS, parseCalls, parseInstructions } from "./text.ts";

const PAGE = 4096n;
const LONGEST_INSTRUCTION = 15;
/** The default, 24 KB each way, takes four seconds on a serial line. */
const SCANNED_BYTES = 0x200;

export interface ScannedFrame {
  frame: Frame;
  rsp: bigint;
}

export async function disassemble(link: Link, start: bigint, count: number): Promise<Instruction[]> {
  const list = async (at: bigint, size: number) =>
    parseInstructions((await link.query(`u ${hex(at)} l ${hex(size)}`, PRINTS.code)).lines);
  const found: Instruction[] = [];
  for (let at = start; found.length < count && at < 1n << 64n; ) {
    // One absent page fails the whole read, so only an instruction that crosses into the next is read from both.
    const inPage = Number(PAGE - (at % PAGE));
    let batch = await list(at, Math.min(inPage, (count - found.length) * LONGEST_INSTRUCTION));
    if (batch.length === 0 && inPage < LONGEST_INSTRUCTION) batch = (await list(at, LONGEST_INSTRUCTION)).slice(0, 1);
    const last = batch.at(-1);
    if (!last) break;
    found.push(...batch);
    at = last.address + BigInt(last.bytes.length / 2);
  }
  if (found.length > 0) return found.slice(0, count);
  throw new RingsideError("MEMORY_UNAVAILABLE", `No instruction can be read at ${hex(start)}.`, {
    next: "Check the address; its page may also be paged out.",
  });
}

function frameAt(address: bigint, symbol: string | undefined, modules: Module[]): Frame {
  const module = modules.find(({ base = 0n, size = 0 }) => address >= base && address < base + BigInt(size));
  if (module && symbol) module.symbols = "loaded";
  // A second offset means that the address lies beyond the end of that function.
  const name = /\+0x\w+\+/.test(symbol ?? "") ? undefined : symbol;
  return {
    address,
    function: name?.replace(/^[^!]*!|\+0x[\da-f]+$/gi, ""),
    module: module?.name,
    moduleOffset: module && Number(address - (module.base ?? 0n)),
  };
}

/** HyperDbg does not unwind. It scans for return addresses, so every caller is a guess. */
export async function scanStack(link: Link, modules: Module[]): Promise<ScannedFrame[]> {
  const registers = await generalRegisters(link);
  const [rip = 0n, rsp = 0n] = ["rip", "rsp"].map((wanted) => registers.find(({ name }) => name === wanted)?.value);
  const [current] = await disassemble(link, rip, 1).catch(() => []);
  const { lines } = await link.query(`k l ${hex(SCANNED_BYTES)}`, PRINTS.calls);
  return [
    { frame: frameAt(rip, current?.symbol, modules), rsp },
    ...parseCalls(lines).map(({ offset, address, symbol }) => ({
      frame: { ...frameAt(address, symbol, modules), method: "scan" as const, guess: true },
      rsp: rsp + offset + 8n,
    })),
  ];
}

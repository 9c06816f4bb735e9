// Gathers what a minidump says of a process that stands still.
import type { ExceptionRecord } from "../../../../debugger/triage/evidence.ts";
import { parseImageHeaders } from "../../../../symbols/pe.ts";
import type { EngineRegion, TargetFacts } from "../../addon.ts";
import type { Debuggee } from "../../debuggee.ts";
import type { MinidumpModule } from "../../dump/minidump.ts";
import { orElse } from "../../link.ts";
import { contextRegister, type Machine } from "../../machine.ts";
import type { ProcessView } from "../../process-view.ts";

const COMMITTED = 0x1000;
/** PAGE_* */
const PROTECTION = { readable: 0xee, writable: 0xcc, guard: 0x100 };
const TEB_BYTES = 0x1000n;
/** A 32-bit thread's block follows its 64-bit one by this much. */
const WOW64_TEB = 0x2000n;
const TEB_SELF_SLOT = 6;
const CODE_AROUND_IP = 256n;
const MAX_STACK_BYTES = 16n << 20n;

export interface Span {
  start: bigint;
  end: bigint;
}

export interface CapturedThread {
  id: number;
  name?: string;
  teb: bigint;
  context: Uint8Array;
  stack?: Span;
}

export interface Capture {
  machine: Machine;
  facts: TargetFacts;
  modules: MinidumpModule[];
  threads: CapturedThread[];
  exception?: { thread: number; record: ExceptionRecord };
  regions: EngineRegion[];
  /** What to copy: in order, and without overlaps. */
  memory: Span[];
}

/** The thread that a dump opens on, and its exception if it stopped for one. */
export interface Occasion {
  thread: number;
  record?: ExceptionRecord;
}

export async function capture(view: ProcessView, { thread, record }: Occasion, full: boolean): Promise<Capture> {
  const { debuggee } = view;
  const { link, machine, space } = debuggee;
  const listed = await link.call("memoryRegions", { last: (1n << BigInt(8 * machine.pointerSize)) - 1n });
  const regions = listed.map((region) => ({ ...region, base: space.fromEngine(region.base) }));
  const readable = regions.filter(isReadable);
  const all = joined(readable.map(spanOf));
  const threads: CapturedThread[] = [];
  for (const { id, name } of await view.threads.list()) {
    const found = await captureThread(view, id, readable);
    if (found) threads[id === thread ? "unshift" : "push"]({ ...found, name });
  }
  const data = readable.filter(({ base, protection }) => protection & PROTECTION.writable && debuggee.modules.at(base));
  const wanted = [...data.map(spanOf), ...threads.flatMap((one) => spansOfThread(machine, one))];
  return {
    machine,
    facts: await link.call("describeTarget", {}),
    modules: await captureModules(debuggee),
    threads,
    exception: record && { thread, record },
    regions,
    memory: full ? all : joined(wanted.flatMap((span) => within(span, all))),
  };
}

/** Undefined for a thread that is too far into its exit to have registers. */
async function captureThread({ debuggee, threads }: ProcessView, id: number, readable: EngineRegion[]) {
  const { link, machine } = debuggee;
  const scope = await threads.scopeOf(id);
  const registers = await link.call("threadContext", { scope }).catch(orElse(undefined));
  if (!registers) return undefined;
  const context = registers.subarray(0, machine.context.size);
  const sp = contextRegister(machine, context, "sp");
  // After an overflow the pointer may lie just below the stack's last page.
  const lowest = readable.find(({ base, size }) => sp < base + size && base - sp < MAX_STACK_BYTES);
  const pages = readable.filter(({ allocationBase }) => allocationBase === lowest?.allocationBase).map(spanOf);
  const [stack] = within({ start: sp, end: sp + MAX_STACK_BYTES }, joined(pages));
  const teb = await ownBlock(debuggee, await link.call("threadBlock", { scope }).catch(orElse(0n)));
  return { id, teb, context, stack };
}

/** The thread's block as the program's own code sees it, which points to itself. */
async function ownBlock({ space, machine }: Debuggee, reported: bigint): Promise<bigint> {
  const native = space.fromEngine(reported);
  for (const teb of [native, native + WOW64_TEB])
    if ((await space.readPointer(teb + BigInt(TEB_SELF_SLOT * machine.pointerSize))) === teb) return teb;
  return 0n;
}

function spansOfThread(machine: Machine, { context, stack, teb }: CapturedThread): Span[] {
  const ip = contextRegister(machine, context, "ip");
  const code = { start: ip - CODE_AROUND_IP, end: ip + CODE_AROUND_IP };
  return [code, ...(stack ? [stack] : []), ...(teb ? [{ start: teb, end: teb + TEB_BYTES }] : [])];
}

/** Readers take the first module for the program. */
async function captureModules({ modules, space }: Debuggee): Promise<MinidumpModule[]> {
  const captured: MinidumpModule[] = [];
  for (const { path, base, size, timestamp } of modules.all) {
    const read = (rva: number, length: number) => space.read(base + BigInt(rva), length);
    const pdb = (await parseImageHeaders(read).catch(() => undefined))?.pdb;
    captured.push({ path, base, size, timestamp, pdb });
  }
  const isProgram = ({ path }: MinidumpModule) => Number(/\.exe$/i.test(path));
  return captured.sort((a, b) => isProgram(b) - isProgram(a));
}

function isReadable({ state, protection }: EngineRegion): boolean {
  return state === COMMITTED && (protection & PROTECTION.readable) !== 0 && (protection & PROTECTION.guard) === 0;
}

function spanOf({ base, size }: EngineRegion): Span {
  return { start: base, end: base + size };
}

function within({ start, end }: Span, spans: Span[]): Span[] {
  return spans
    .filter((span) => span.start < end && start < span.end)
    .map((span) => ({ start: span.start > start ? span.start : start, end: span.end < end ? span.end : end }));
}

function joined(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans.toSorted((a, b) => Number(a.start - b.start))) {
    const last = result.at(-1);
    if (!last || last.end < span.start) result.push({ ...span });
    else if (last.end < span.end) last.end = span.end;
  }
  return result;
}

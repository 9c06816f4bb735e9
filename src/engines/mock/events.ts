// The hypervisor's events that one instruction causes.
import type { HookEvent } from "../../debugger/hooks.ts";
import type { Happening } from "./breakpoints.ts";
import { CODE, STEP_SIZE } from "./image.ts";

/** `context` is the address or number by which a hook selects it. */
export interface Occurrence {
  event: HookEvent;
  context: bigint;
  size?: number;
}

const PAGE_FAULT = 0xen;
const SERIAL_OUTPUT = { syscall: 0x8n, ioin: 0x3fdn, ioout: 0x3f8n, interrupt: 0x34n };

/** What the kernel does for each library function that enters it. Between them they cause every event. */
const KERNEL_WORK: Record<string, Partial<Record<HookEvent, bigint>>> = {
  WaitForSingleObject: { syscall: 0x4n, tsc: 0n, pmc: 0n },
  printf: SERIAL_OUTPUT,
  puts: SERIAL_OUTPUT,
  SetEvent: { syscall: 0xen, vmcall: 0n },
  LoadLibraryA: { syscall: 0x28n, cpuid: 1n, xsetbv: 0n, crwrite: 4n },
  ExitProcess: { syscall: 0x2cn },
  CreateEventA: { syscall: 0x48n },
  CreateThread: { syscall: 0x4en, msrread: 0xc0000102n, msrwrite: 0xc0000102n, dr: 0n },
};

export function occurrencesOf({ ran, arrivedAt, accesses = [], faulted }: Happening): Occurrence[] {
  if (faulted) return [{ event: "exception", context: PAGE_FAULT }];
  const step = ran === undefined ? undefined : CODE.get(ran)?.step;
  const work = step?.op === "syscall" ? KERNEL_WORK[step.text] : undefined;
  const inKernel = Object.entries(work ? { ...work, mode: 0n, sysret: 0n } : {}) as [HookEvent, bigint][];
  const touching = (events: HookEvent[], context: bigint, size: number) =>
    events.map((event) => ({ event, context, size }));
  return [
    ...inKernel.map(([event, context]) => ({ event, context })),
    ...accesses.flatMap(({ kind, address, size }) =>
      touching([kind === "write" ? "monitor_w" : "monitor_r", "monitor_rw"], address, size),
    ),
    ...(arrivedAt === undefined ? [] : touching(["epthook", "epthook2", "monitor_x"], arrivedAt, Number(STEP_SIZE))),
  ];
}

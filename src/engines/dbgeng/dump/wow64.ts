import type { TargetFacts } from "../addon.ts";
import { runs32BitCode } from "../fault/contexts.ts";
import { type Link, orElse } from "../link.ts";
import { X64, X86 } from "../machine.ts";
import type { Minidump } from "./minidump.ts";

const WOW64_LAYER = /\\wow64cpu\.dll$/i;

/** The processor of the program's own code. The engine says x64 for a 32-bit process that is in a system call. */
export async function programMachine(link: Link, facts: TargetFacts, minidump: Minidump | undefined): Promise<number> {
  if (facts.machine !== X64.code || !minidump?.modules.some(({ path }) => WOW64_LAYER.test(path))) return facts.machine;
  if (minidump.exception && runs32BitCode(minidump.exception.context)) return X86.code;
  // The 32-bit registers are then in the thread's memory, which a small dump may lack.
  const threads = await link.call("threads", {});
  const thread = threads.find(({ hadEvent }) => hadEvent) ?? threads[0];
  if (!thread) return facts.machine;
  const scope = { process: thread.process, thread: thread.thread, machine: X86.code };
  const [top] = await link.call("walkStack", { scope, limit: 1 }).catch(orElse([]));
  const inProgram = minidump.modules.some(
    ({ base, size }) => top && top.address >= base && top.address < base + BigInt(size),
  );
  return inProgram ? X86.code : facts.machine;
}

import { unsignedOf } from "../machine.ts";
import { callerByPdb } from "./by-pdb.ts";
import { type Caller, type Cursor, codeAddress, type Unwinding } from "./cursor.ts";

/** The furthest that one caller is sought. */
const MAX_FRAME_BYTES = 256n * 1024n;
/** The most that one walk reads. */
const MAX_WALK_BYTES = 4 * 2 ** 20;
const BLOCK = 1024n;
/** After an overflow, the stack pointer lies below the memory that exists. */
const MAX_MISSING_BYTES = 64n * 1024n;
/** An x64 function that calls another reserves this much for its callee's arguments. */
const HOME_SPACE = 32n;

/** Searches one thread's stack for words that could be return addresses. */
export class Scanner {
  readonly #unwinding: Unwinding;
  #budget = MAX_WALK_BYTES;

  constructor(unwinding: Unwinding) {
    this.#unwinding = unwinding;
  }

  async next(cursor: Cursor, leastSlot = cursor.sp): Promise<Caller | undefined> {
    const isX64 = this.#unwinding.machine.name === "x64";
    const lowest = isX64 && !cursor.innermost ? cursor.sp + HOME_SPACE : cursor.sp;
    const first = leastSlot > lowest ? leastSlot : lowest;
    for await (const caller of this.#candidates(cursor, first, first + MAX_FRAME_BYTES)) {
      // A call leaves the x64 stack 8 bytes off a multiple of 16.
      if (isX64 && caller.sp % 16n !== 0n) continue;
      if (await this.#leadsOn(caller)) return caller;
    }
    return undefined;
  }

  /** An x86 function without a frame pointer is missing from the chain. This finds it between two links. */
  async skippedBy(cursor: Cursor, chained: Caller): Promise<Caller | undefined> {
    const { machine, space } = this.#unwinding;
    if (machine.name !== "x86") return undefined;
    for await (const caller of this.#candidates(cursor, cursor.sp, cursor.fp)) {
      // What follows a saved frame pointer would be in the chain, had its call not finished.
      const below = (await space.readPointer(caller.sp - 8n)) ?? 0n;
      const isOldLink = caller.sp - 8n >= cursor.sp && below >= caller.sp && below < chained.sp + MAX_FRAME_BYTES;
      if (!isOldLink && (await this.#leadsOn(caller))) return caller;
    }
    return undefined;
  }

  /** A stale return address seldom has another one exactly a frame above it. */
  async #leadsOn(caller: Caller): Promise<boolean> {
    const step = await callerByPdb(this.#unwinding, caller);
    return !step || step.caller !== undefined || (await this.#isUnsized(caller));
  }

  async #isUnsized({ ip }: Caller): Promise<boolean> {
    const located = await this.#unwinding.code.mapAt(ip - 1n);
    return (await located?.map.procedureAt(located.rva))?.frame?.dynamic ?? false;
  }

  async *#candidates(cursor: Cursor, first: bigint, end: bigint): AsyncGenerator<Caller> {
    const { machine, space, modules, code, minidump } = this.#unwinding;
    const size = machine.pointerSize;
    const stack = minidump?.threads.find(({ stack }) => first >= stack.start && first <= stackEnd(stack))?.stack;
    const last = stack && stackEnd(stack) < end ? stackEnd(stack) : end;
    let mayBeMissing = cursor.innermost;
    for (let at = first - (first % BigInt(size)); at < last && this.#budget > 0; ) {
      const blockEnd = at - (at % BLOCK) + BLOCK;
      const wanted = Number((blockEnd < last ? blockEnd : last) - at);
      const bytes = await space.read(at, wanted);
      for (let offset = 0; offset + size <= bytes.length; offset += size) {
        this.#budget -= size;
        const ip = codeAddress(this.#unwinding, unsignedOf(bytes.subarray(offset, offset + size)));
        if (!modules.at(ip) || !(await code.isReturnAddress(ip))) continue;
        yield { ip, sp: at + BigInt(offset + size), fp: cursor.fp, savedValues: cursor.savedValues, method: "scan" };
      }
      mayBeMissing &&= bytes.length === 0 && at - first < MAX_MISSING_BYTES;
      if (bytes.length < wanted && !mayBeMissing) return;
      at = blockEnd;
    }
  }
}

function stackEnd({ start, size }: { start: bigint; size: number }): bigint {
  return start + BigInt(size);
}

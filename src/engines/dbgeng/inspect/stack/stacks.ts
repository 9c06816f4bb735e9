import { type CallContext, NO_WAIT } from "../../../../base/async.ts";
import { hasCode, orElse, RingsideError } from "../../../../base/errors.ts";
import type { StackVariable } from "../../../../formats/pdb/locals.ts";
import { Code } from "../../../../symbols/unwind/code.ts";
import { callSite } from "../../../../symbols/unwind/cursor.ts";
import type { Frame, FrameRef, Stack } from "../../../../target/model.ts";
import { MAX_NATIVE_FRAMES, noSuchFrame } from "../../../../target/stacks.ts";
import { frameAt } from "../../../common/frames.ts";
import type { Scope } from "../../protocol/addon.ts";
import type { Debuggee } from "../debuggee.ts";
import { DotNet } from "../dotnet/dotnet.ts";
import type { ManagedFrame } from "../dotnet/frames.ts";
import { nameAddresses } from "../names.ts";
import type { ThreadTable } from "../threads.ts";
import { mixedWalk } from "./mixed.ts";
import { framesAtCall, type Unwinding, type WalkedFrame, walk } from "./walk.ts";

export interface FrameScope extends Scope {
  /** In a caller: the registers that are its own. The others hold its callees' values. */
  known?: string[];
  /** The frame was recovered, so not even the engine knows the others. */
  partial?: boolean;
  /** Its variables are found by a frame pointer that is not known. */
  baseless?: boolean;
}

interface Walked {
  frames: WalkedFrame[];
  limit: number;
  generation: number;
}

/** Each thread's frames, kept until the target next runs. */
export class Stacks {
  readonly dotnet: DotNet;
  readonly #debuggee: Unwinding;
  readonly #walked = new Map<number, Walked>();
  readonly #faults = new Map<number, Uint8Array>();
  readonly #hidden = new Map<number, number>();

  constructor(
    debuggee: Debuggee,
    private readonly threads: ThreadTable,
  ) {
    this.#debuggee = { ...debuggee, code: new Code(debuggee) };
    this.dotnet = new DotNet(debuggee, (thread) => this.#contextOf(thread));
  }

  /** A crashed thread's own registers show whatever wrote the dump; its stack starts from these instead. */
  startAtFault(thread: number, context: Uint8Array): void {
    this.#faults.set(thread, context);
    this.#walked.delete(thread);
    this.dotnet.changed();
  }

  faultOf(thread: number): Uint8Array | undefined {
    return this.#faults.get(thread);
  }

  /** A thread at the first instruction of inlined calls can be shown as not having entered them. */
  hideInlined(thread: number, count: number): void {
    this.#hidden.set(thread, count);
  }

  hiddenInlined(thread: number): number {
    return this.#hidden.get(thread) ?? 0;
  }

  async read(thread: number, wanted: number, call: CallContext): Promise<Stack> {
    const limit = Math.min(wanted, MAX_NATIVE_FRAMES);
    const { modules } = this.#debuggee;
    // A download that missed an earlier call's deadline may have arrived since.
    const earlier = this.#walked.get(thread)?.frames.flatMap(({ cursor }) => modules.at(cursor.ip) ?? []);
    await modules.fetch(earlier ?? [], call);
    const frames = await this.#frames(thread, limit + 1, call);
    return { frames: await this.#describe(frames.slice(0, limit)), truncated: frames.length > limit };
  }

  async scopeOf({ thread, frame }: FrameRef): Promise<FrameScope> {
    const scope = await this.threads.scopeOf(thread);
    if (frame === 0 && !this.#faults.has(thread) && this.hiddenInlined(thread) === 0) return scope;
    // A recovered frame's own frame pointer may be known only once its caller is.
    const frames = await this.#frames(thread, Math.min(frame + 2, MAX_NATIVE_FRAMES + 1), NO_WAIT);
    const walked = frames[frame];
    if (!walked && frames.length > MAX_NATIVE_FRAMES)
      throw noSuchFrame(thread, await this.read(thread, frame, NO_WAIT));
    if (!walked) throw new RingsideError("NO_SUCH_FRAME", `Thread ${thread} has no frame ${frame}.`);
    const { context, record, inlineContext } = walked;
    const known = await this.#knownIn(walked);
    if (record) return { ...scope, context, frame: record, ...known };
    const atCall = await framesAtCall(this.#debuggee, scope, context);
    const seen = atCall.find((each) => each.inlineContext === inlineContext) ?? atCall.at(-1);
    if (!seen) throw new RingsideError("NO_SUCH_FRAME", `The engine cannot select frame ${frame} of thread ${thread}.`);
    return { ...scope, context, frame: seen.frame, ...known };
  }

  async managedAt({ thread, frame }: FrameRef): Promise<ManagedFrame | undefined> {
    return this.dotnet.isPresent ? (await this.#frames(thread, frame + 1, NO_WAIT))[frame]?.managed : undefined;
  }

  async stackPointerOf({ thread, frame }: FrameRef): Promise<bigint | undefined> {
    return (await this.#frames(thread, frame + 1, NO_WAIT))[frame]?.cursor.sp;
  }

  /** Whether the symbols give only places at which the frame's variables may once have been. */
  async isUntracked({ thread, frame }: FrameRef): Promise<boolean> {
    const walked = (await this.#frames(thread, frame + 1, NO_WAIT))[frame];
    return !!walked && !walked.inlined && (await this.procedureAt(callSite(walked.cursor)))?.untracked === true;
  }

  async isRust({ thread, frame }: FrameRef): Promise<boolean> {
    // An expression can be evaluated where no stack can be walked.
    const stack = await this.read(thread, frame + 1, NO_WAIT).catch(orElse(undefined));
    return stack?.frames[frame]?.source?.file.endsWith(".rs") === true;
  }

  /** In the order of their declarations, which the engine does not keep. */
  async variablesAt({ thread, frame }: FrameRef): Promise<StackVariable[]> {
    const walked = (await this.#frames(thread, frame + 1, NO_WAIT))[frame];
    const located = walked && !walked.inlined ? await this.#debuggee.code.mapAt(callSite(walked.cursor)) : undefined;
    return located?.map.stackVariablesAt(located.rva) ?? [];
  }

  /** The PDB's record of the function that holds an address. */
  async procedureAt(address: bigint) {
    const located = await this.#debuggee.code.mapAt(address);
    const procedure = await located?.map.procedureAt(located.rva);
    return located && procedure && { ...procedure, start: address - BigInt(located.rva - procedure.rva) };
  }

  /** The frames that have these return addresses, of a stack that was recorded earlier. */
  async callersAt(addresses: bigint[]): Promise<Frame[]> {
    const { modules } = this.#debuggee;
    await modules.fetch([...new Set(addresses.flatMap((address) => modules.at(address) ?? []))], NO_WAIT);
    const names = await nameAddresses(
      this.#debuggee,
      addresses.map((address) => ({ address: address - 1n })),
    );
    return Promise.all(addresses.map((ip, at) => frameAt(this.#debuggee, { ip, innermost: false }, names[at] ?? {})));
  }

  /** Memory or registers were written. */
  changed(): void {
    this.#walked.clear();
    this.dotnet.changed();
  }

  forget(): void {
    this.changed();
    this.#faults.clear();
    this.#hidden.clear();
    this.dotnet.variables.forget();
  }

  async #frames(thread: number, limit: number, call: CallContext): Promise<WalkedFrame[]> {
    const hidden = this.hiddenInlined(thread);
    const frames = await this.#walk(thread, limit + hidden, call);
    return frames.filter(({ inlined }, index) => !inlined || index >= hidden);
  }

  async #walk(thread: number, limit: number, call: CallContext): Promise<WalkedFrame[]> {
    const { modules } = this.#debuggee;
    const known = this.#walked.get(thread);
    if (known?.generation === modules.generation && (known.limit >= limit || known.frames.length < known.limit))
      return known.frames;
    const scope = await this.threads.scopeOf(thread);
    const request = { scope, from: this.#faults.get(thread), limit };
    const reader = await this.dotnet.reader(call);
    const frames = await (reader
      ? mixedWalk(this.#debuggee, reader.runtime, thread, request, call)
      : walk(this.#debuggee, request, call));
    this.#walked.set(thread, { frames, limit, generation: modules.generation });
    return frames;
  }

  async #contextOf(thread: number): Promise<Uint8Array | undefined> {
    const own = async () => this.#debuggee.client.call("threadContext", { scope: await this.threads.scopeOf(thread) });
    // The runtime may list a thread that has just ended.
    return (
      this.#faults.get(thread) ??
      own().catch((error: unknown) => (hasCode(error, "NO_SUCH_THREAD") ? undefined : orElse(undefined)(error)))
    );
  }

  async #knownIn({ cursor, partial }: WalkedFrame): Promise<Omit<FrameScope, keyof Scope>> {
    const { machine, code } = this.#debuggee;
    if (cursor.innermost && !partial) return {};
    const known = [machine.pointers.ip, machine.pointers.sp, ...(cursor.registers?.keys() ?? [])];
    const located = machine.name === "x64" && !known.includes("rbp") ? await code.mapAt(callSite(cursor)) : undefined;
    const procedure = await located?.map.procedureAt(located.rva);
    return { known, partial, baseless: procedure?.frame?.framePointer !== undefined };
  }

  async #describe(frames: WalkedFrame[]): Promise<Frame[]> {
    const requests = frames.map(({ cursor, inlineContext }) => ({ address: callSite(cursor), inlineContext }));
    const names = await nameAddresses(this.#debuggee, requests);
    const methods = (await this.dotnet.reader())?.runtime.methods;
    return Promise.all(
      frames.map(({ cursor, inlined, named, managed }, index) =>
        managed && methods
          ? methods.frameOf(managed.method, managed.isExternal ? undefined : callSite(cursor), cursor.ip)
          : frameAt(this.#debuggee, cursor, named ?? { ...names[index], inlined }),
      ),
    );
  }
}

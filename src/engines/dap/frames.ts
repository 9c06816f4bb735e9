import { basename } from "node:path";
import type { Frame, Place, Stack, Thread } from "../../debugger/model.ts";
import { RingsideError } from "../../errors.ts";
import type { Adapter } from "./adapter.ts";
import { AdapterError, type Connection } from "./connection.ts";
import type { P } from "./protocol.ts";

const MAX_FRAMES = 10_000;
/** As deep as a stop reads, so that one request serves all that is asked at a stop. */
const LEAST_READ = 65;

/** Threads and their frames, kept until the target next runs. */
export class Frames {
  readonly modules = new Map<number | string, P.Module>();
  /** Corrects a stack as it is read. */
  mend: ((frames: P.StackFrame[]) => Promise<P.StackFrame[]>) | undefined;
  readonly #connection: Connection;
  readonly #adapter: Adapter;
  readonly #read = new Map<number, { levels: number; frames: Promise<P.StackFrame[]> }>();

  constructor(connection: Connection, adapter: Adapter) {
    this.#connection = connection;
    this.#adapter = adapter;
    connection.on("module", ({ reason, module }) =>
      reason === "removed" ? this.modules.delete(module.id) : this.modules.set(module.id, module),
    );
  }

  async threads(): Promise<Thread[]> {
    // `systemId` and, below, `inNativeCall` are added by our extensions inside the adapters.
    const threads: Thread[] = (await this.#connection.request("threads", {})).threads;
    return threads.map(({ id, name, systemId }) => ({ id, name, systemId }));
  }

  async stack(thread: number, limit: number): Promise<Stack> {
    const frames = await this.raw(thread, limit + 1);
    return {
      frames: frames.slice(0, limit).map((frame) => this.#describe(frame)),
      truncated: frames.length > limit,
      inNativeCall: frames[0] && "inNativeCall" in frames[0],
    };
  }

  async idOf({ thread, frame }: Place): Promise<number> {
    const found = (await this.raw(thread, frame + 1))[frame];
    if (!found) throw new RingsideError("NO_SUCH_FRAME", `Thread ${thread} has no frame ${frame}.`);
    return found.id;
  }

  async depth(thread: number): Promise<number> {
    return (await this.raw(thread, MAX_FRAMES)).length;
  }

  /** At least `wanted` frames, if there are so many. */
  async raw(thread: number, wanted: number): Promise<P.StackFrame[]> {
    const known = this.#read.get(thread);
    const frames = await known?.frames;
    if (known && frames && (known.levels >= Math.min(wanted, MAX_FRAMES) || frames.length < known.levels))
      return frames;
    const levels = Math.min(Math.max(wanted, LEAST_READ), MAX_FRAMES);
    const reading = this.#fetch(thread, levels);
    this.#read.set(thread, { levels, frames: reading });
    reading.catch(() => this.#read.delete(thread));
    return reading;
  }

  forget(): void {
    this.#read.clear();
  }

  async #fetch(threadId: number, levels: number): Promise<P.StackFrame[]> {
    let refusal: unknown;
    const answer = await this.#connection
      .request("stackTrace", { threadId, startFrame: 0, levels })
      .catch((error: unknown) => {
        if (!(error instanceof AdapterError)) throw error;
        refusal = error;
      });
    const frames = answer?.stackFrames?.filter(({ presentationHint }) => presentationHint !== "label") ?? [];
    if (frames.length > 0) return this.mend?.(frames) ?? frames;
    if (!(await this.threads()).some(({ id }) => id === threadId))
      throw new RingsideError("NO_SUCH_THREAD", `There is no thread ${threadId}.`);
    if (refusal) throw refusal;
    return frames;
  }

  #describe({
    name,
    source,
    line,
    instructionPointerReference: pointer,
    moduleId,
    presentationHint,
  }: P.StackFrame): Frame {
    const module = moduleId === undefined ? undefined : this.modules.get(moduleId);
    const file = source?.sourceReference ? undefined : source?.path;
    const plain: Frame = {
      function: name || undefined,
      module: module && basename(module.name),
      address: pointer && /^0x[\da-f]+$/i.test(pointer) ? BigInt(pointer) : undefined,
      source: file && line > 0 ? { file, line } : undefined,
    };
    const frame = this.#adapter.frame?.(plain) ?? plain;
    const played = presentationHint === "subtle" || source?.presentationHint === "deemphasize";
    return { ...frame, system: this.#adapter.isSystem?.(frame) ?? (played || !frame.source) };
  }
}

import { basename } from "node:path";
import { EngineRefusal } from "../../../base/errors.ts";
import { parseInteger } from "../../../base/numbers.ts";
import type { Frame, FrameRef, Stack, Thread } from "../../../target/model.ts";
import { noSuchFrame } from "../../../target/stacks.ts";
import { noSuchThread } from "../../common/replies.ts";
import type { P } from "../protocol/messages.ts";
import type { Connection } from "./connection.ts";

const MAX_FRAMES = 10_000;
/** As deep as a stop reads, so that one request serves all that is asked at a stop. */
const LEAST_READ = 65;

export interface FrameHooks {
  /** Its `totalFrames` is the true number. Others send a guess, to be asked for more. */
  countsFrames?: boolean;
  /** Corrects a stack as it is read. */
  fixStack?(frames: P.StackFrame[]): Promise<P.StackFrame[]>;
  /** Tidies a frame. */
  frame?(frame: Frame): Frame;
  isSystem?(frame: Frame): boolean;
  /** For a frame that is the system's. */
  isCollapsible?(frame: Frame): boolean;
}

/** Threads and their frames, kept until the target next runs. */
export class Frames {
  readonly modules = new Map<number | string, P.Module>();
  readonly #read = new Map<number, { levels: number; frames: Promise<P.StackFrame[]> }>();
  readonly #totals = new Map<number, number>();
  #loaded: Promise<P.Module[]> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly hooks: FrameHooks,
  ) {
    connection.on("module", ({ reason, module }) =>
      reason === "removed" ? this.modules.delete(module.id) : this.modules.set(module.id, module),
    );
  }

  async threads(): Promise<Thread[]> {
    // `systemId` and, below, `inNativeCall` and `isAsync` are added by our extensions inside the adapters.
    const threads: Thread[] = (await this.connection.request("threads", {})).threads;
    return threads.map(({ id, name, systemId }) => ({ id, name, systemId }));
  }

  async stack(thread: number, wanted: number): Promise<Stack> {
    const limit = Math.min(wanted, MAX_FRAMES);
    const frames = await this.raw(thread, limit + 1);
    return {
      frames: await this.#withOffsets(frames.slice(0, limit).map((frame) => this.#describe(frame))),
      truncated: frames.length > limit,
      total: this.#totals.get(thread),
      inNativeCall: frames[0] && "inNativeCall" in frames[0],
    };
  }

  /** In stripped code, only the offset in its module tells one frame from another in every run. */
  async #withOffsets(frames: Frame[]): Promise<Frame[]> {
    const isBare = (frame: Frame) => !frame.function && frame.module !== undefined && frame.address !== undefined;
    if (!frames.some(isBare) || !this.connection.capabilities.supportsModulesRequest) return frames;
    this.#loaded ??= this.connection.request("modules", {}).then(
      ({ modules }) => modules,
      () => [],
    );
    const modules = await this.#loaded;
    return frames.map((frame) => {
      const base = parseInteger(modules.find(({ name }) => basename(name) === frame.module)?.addressRange ?? "");
      const offset = isBare(frame) && base !== undefined ? (frame.address ?? 0n) - base : -1n;
      return offset >= 0n ? { ...frame, moduleOffset: Number(offset) } : frame;
    });
  }

  async idOf({ thread, frame }: FrameRef): Promise<number> {
    const found = (await this.raw(thread, frame + 1))[frame];
    if (found) return found.id;
    throw noSuchFrame(thread, await this.stack(thread, frame + 1));
  }

  async depth(thread: number): Promise<number> {
    return (await this.raw(thread, MAX_FRAMES)).length;
  }

  /** At least `wanted` frames, if there are so many. */
  async raw(thread: number, wanted: number): Promise<P.StackFrame[]> {
    const known = this.#read.get(thread);
    const frames = await known?.frames;
    if (known && frames && (known.levels >= Math.min(wanted, MAX_FRAMES + 1) || frames.length < known.levels))
      return frames;
    const levels = Math.min(Math.max(wanted, LEAST_READ), MAX_FRAMES + 1);
    const reading = this.#fetch(thread, levels);
    this.#read.set(thread, { levels, frames: reading });
    reading.catch(() => this.#read.delete(thread));
    return reading;
  }

  forget(): void {
    this.#read.clear();
    this.#totals.clear();
    this.#loaded = undefined;
  }

  async #fetch(threadId: number, levels: number): Promise<P.StackFrame[]> {
    let refusal: unknown;
    const answer = await this.connection
      .request("stackTrace", { threadId, startFrame: 0, levels })
      .catch((error: unknown) => {
        if (!(error instanceof EngineRefusal)) throw error;
        refusal = error;
      });
    if (this.hooks.countsFrames && answer?.totalFrames) this.#totals.set(threadId, answer.totalFrames);
    const frames = answer?.stackFrames?.filter(({ presentationHint }) => presentationHint !== "label") ?? [];
    if (frames.length > 0) return this.hooks.fixStack?.(frames) ?? frames;
    if (!(await this.threads()).some(({ id }) => id === threadId)) throw noSuchThread(threadId);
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
    isAsync,
  }: P.StackFrame & { isAsync?: boolean }): Frame {
    const module = moduleId === undefined ? undefined : this.modules.get(moduleId);
    const file = source?.sourceReference ? undefined : source?.path;
    const plain: Frame = {
      function: name || undefined,
      module: module && basename(module.name),
      address: pointer && /^0x[\da-f]+$/i.test(pointer) ? BigInt(pointer) : undefined,
      source: file && line > 0 ? { file, line } : undefined,
    };
    const frame = this.hooks.frame?.(plain) ?? plain;
    const played = presentationHint === "subtle" || source?.presentationHint === "deemphasize";
    const system = this.hooks.isSystem?.(frame) ?? (played || !frame.source);
    return {
      ...frame,
      system,
      collapsible: (system && this.hooks.isCollapsible?.(frame)) || undefined,
      async: isAsync,
    };
  }
}

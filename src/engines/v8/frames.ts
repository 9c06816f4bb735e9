import { RingsideError } from "../../base/errors.ts";
import type { Frame, FrameRef } from "../../target/model.ts";
import type { P } from "./protocol.ts";
import { isInternal, isLibrary, type Scripts } from "./scripts.ts";

/** An isolate has one thread; a worker is a session of its own. */
export const THREAD = 1;

/** The frames of one pause as they are shown: without the runtime's own, and followed by those that awaited them. */
export class Frames {
  readonly #calls: P.Debugger.CallFrame[];
  readonly #ended: P.Runtime.CallFrame[];

  /** `ended` is the stack of an exception whose frames have gone. */
  constructor(
    readonly paused: P.Debugger.PausedEvent,
    private readonly scripts: Scripts,
    ended?: P.Runtime.StackTrace,
  ) {
    this.#ended = ended?.callFrames.filter(({ url }) => !isInternal(url)) ?? [];
    const own = paused.callFrames.filter(({ location }) => !isInternal(scripts.get(location.scriptId)?.url ?? ""));
    this.#calls = own.length > 0 ? own : paused.callFrames;
  }

  async list(limit: number): Promise<Frame[]> {
    const frames = this.#calls
      .slice(0, limit)
      .map(({ functionName, location }) => this.#describe(functionName, location));
    frames.push(...this.#ended.map((call) => this.#describe(call.functionName, call)));
    for (let trace = this.paused.asyncStackTrace; trace && frames.length < limit; trace = trace.parent)
      for (const call of trace.callFrames.filter(({ url }) => !isInternal(url)))
        frames.push(this.#describe(call.functionName, call).then((frame) => ({ ...frame, async: true })));
    return Promise.all(frames.slice(0, limit));
  }

  /** Undefined for a frame that is waiting, whose variables V8 does not give. */
  async call({ thread, frame }: FrameRef): Promise<P.Debugger.CallFrame | undefined> {
    checkThread(thread);
    const call = this.#calls[frame];
    if (call || frame === 0 || (await this.list(frame + 1)).length > frame) return call;
    throw new RingsideError("NO_SUCH_FRAME", `There is no frame ${frame}.`);
  }

  async #describe(name: string, location: P.Debugger.Location): Promise<Frame> {
    const script = this.scripts.get(location.scriptId);
    const mapped = await script?.position(location);
    const source = mapped ?? (script && { file: script.file, line: location.lineNumber + 1 });
    const system = !script || !mapped || isInternal(script.url) || isLibrary(script.file) || isLibrary(mapped.file);
    const collapsible = isLibrary(source?.file ?? "") || undefined;
    const caveat = mapped && (await script?.caveat(mapped.file));
    return {
      function: (await script?.functionName(name, location)) || name || "(anonymous)",
      source,
      system,
      collapsible,
      caveat,
    };
  }
}

export function checkThread(thread: number): void {
  if (thread !== THREAD)
    throw new RingsideError("NO_SUCH_THREAD", `There is no thread ${thread}; a worker is a session of its own.`);
}

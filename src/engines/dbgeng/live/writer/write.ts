// Writes a minidump without the engine's writer, which fails on 32-bit processes under Wine.
import { type FileHandle, open } from "node:fs/promises";
import { RingsideError } from "../../../../errors.ts";
import type { Job } from "../../../../platform/job.ts";
import type { Debuggee } from "../../debuggee.ts";
import type { ProcessView } from "../../process-view.ts";
import { capture, type Occasion, type Span } from "./capture.ts";
import { sizeOfStreams, streamsOf } from "./layout.ts";

const CHUNK = 1n << 20n;
const PAGE = 0x1000n;
/** Each unreadable stretch inside a range splits it, and the table of ranges comes first in the file. */
const MAX_HOLES = 4096;
/** A small dump finds its memory by 32-bit offsets. */
const MAX_SMALL_BYTES = 0xffffffffn;

export async function writeMinidump(view: ProcessView, file: string, occasion: Occasion, full: boolean, job: Job) {
  const captured = await capture(view, occasion, full);
  const maxRanges = captured.memory.length + MAX_HOLES;
  const memoryAt = sizeOfStreams(captured, full, maxRanges);
  const total = captured.memory.reduce((sum, { start, end }) => sum + end - start, 0n);
  if (!full && total + BigInt(memoryAt) > MAX_SMALL_BYTES)
    throw new RingsideError("WRITE_FAILED", "A small dump holds at most 4 GB.", { next: "Save it with full." });
  const output = await open(file, "wx");
  try {
    const copied: Span[] = [];
    let done = 0;
    for await (const { start, bytes } of chunksOf(view.debuggee, captured.memory, job.signal)) {
      await writeAt(output, bytes, memoryAt + done);
      const end = start + BigInt(bytes.length);
      const last = copied.at(-1);
      if (last?.end === start) last.end = end;
      else if (copied.push({ start, end }) > maxRanges)
        throw new RingsideError("WRITE_FAILED", `The memory has more than ${MAX_HOLES} unreadable gaps.`, {
          next: "Save it without full.",
        });
      const tenths = (count: number) => Math.floor((10 * count) / Number(total));
      if (full && tenths(done + bytes.length) > tenths(done))
        job.progress(`Writing the dump: ${10 * tenths(done + bytes.length)}%`);
      done += bytes.length;
    }
    await writeAt(output, streamsOf(captured, full, copied, memoryAt), 0);
  } finally {
    await output.close();
  }
}

async function* chunksOf({ link, space }: Debuggee, spans: Span[], signal: AbortSignal) {
  for (const span of spans)
    for (let start = span.start; start < span.end; ) {
      signal.throwIfAborted();
      const size = Number(span.end - start < CHUNK ? span.end - start : CHUNK);
      const bytes = await link.call("readMemory", { address: space.toEngine(start), size, physical: false });
      if (bytes.length > 0) yield { start, bytes };
      start += bytes.length > 0 ? BigInt(bytes.length) : PAGE - (start % PAGE);
    }
}

async function writeAt(output: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; )
    done += (await output.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
}

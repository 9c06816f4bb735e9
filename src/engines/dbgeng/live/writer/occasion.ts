// Keeps the debugger's own breaks from passing for crashes in a dump.
import { open } from "node:fs/promises";
import type { Stop } from "../../../../debugger/model.ts";
import { withBinaryFile } from "../../../../platform/binary-file.ts";
import { recordsOf, STREAM, Streams } from "../../dump/streams.ts";
import type { ProcessView } from "../../process-view.ts";
import type { Occasion } from "./capture.ts";

const THREAD_SIZE = 48;
const DIRECTORY_ENTRY_SIZE = 12;

export async function occasionOf({ debuggee }: ProcessView, { reason, thread }: Stop): Promise<Occasion> {
  return reason === "exception" ? { thread, record: (await debuggee.link.call("lastEvent", {})).record } : { thread };
}

/** The engine's writer records any stop as an exception. A dump without one opens on its first thread. */
export async function removeException(file: string, firstThread: number | undefined): Promise<void> {
  const patches = await withBinaryFile(file, async (opened) => {
    const streams = await Streams.open(opened);
    const header = await opened.read(0, 16);
    const start = header.readUInt32LE(12);
    const directory = await streams.read({ start, size: header.readUInt32LE(8) * DIRECTORY_ENTRY_SIZE });
    for (const entry of recordsOf(directory, DIRECTORY_ENTRY_SIZE))
      if (entry.readUInt32LE(0) === STREAM.exception) entry.fill(0);
    const changed = [{ start, bytes: directory }];
    for (const list of streams.all(STREAM.threads)) {
      const countSize = list.size % THREAD_SIZE;
      const records = [...recordsOf((await streams.read(list)).subarray(countSize), THREAD_SIZE)];
      const isFirst = (record: Buffer) => Number(record.readUInt32LE(0) === firstThread);
      records.sort((a, b) => isFirst(b) - isFirst(a));
      changed.push({ start: list.start + countSize, bytes: Buffer.concat(records) });
    }
    return changed;
  });
  const output = await open(file, "r+");
  try {
    for (const { start, bytes } of patches) await output.write(bytes, 0, bytes.length, start);
  } finally {
    await output.close();
  }
}

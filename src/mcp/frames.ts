import { Transform } from "node:stream";

/** Under the limit at which the SDK's transport closes. */
export const MAX_FRAME_MIB = 8;
const MAX_FRAME_BYTES = MAX_FRAME_MIB * 1024 * 1024;
const NEWLINE = 0x0a;
const EDGE_BYTES = 256;
const ID = String.raw`"id"\s*:\s*(\d{1,15}|"[\w.:-]*")`;
const LEADING_ID = new RegExp(String.raw`^\s*\{(?:\s*"\w+"\s*:\s*"[\w./]*"\s*,)*\s*${ID}\s*,`);
const TRAILING_ID = new RegExp(String.raw`,\s*${ID}\s*\}\s*$`);

/** Passes whole lines on, one at a time. A longer one is dropped and reported, with its id if that is at either end. */
export function limitFrames(onDropped: (id: string | number | undefined) => void): Transform {
  let parts: Buffer[] = [];
  let size = 0;
  let head: string | undefined;

  function add(part: Buffer): void {
    parts.push(part);
    size += part.length;
    if (size <= MAX_FRAME_BYTES) return;
    const held = Buffer.concat(parts);
    head ??= held.toString("latin1", 0, EDGE_BYTES);
    parts = [held.subarray(-EDGE_BYTES)];
  }

  function finish(stream: Transform): void {
    const frame = Buffer.concat(parts);
    if (head === undefined) stream.push(frame);
    else {
      const id = (LEADING_ID.exec(head) ?? TRAILING_ID.exec(frame.toString("latin1")))?.[1];
      onDropped(id && (id.startsWith('"') ? id.slice(1, -1) : Number(id)));
    }
    [parts, size, head] = [[], 0, undefined];
  }

  return new Transform({
    readableObjectMode: true,
    transform(chunk: Buffer, _encoding, done) {
      let start = 0;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        add(chunk.subarray(start, end + 1));
        finish(this);
        start = end + 1;
      }
      if (start < chunk.length) add(chunk.subarray(start));
      done();
    },
  });
}

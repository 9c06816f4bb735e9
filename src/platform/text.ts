// Text as editors on any system save it.

export function utf16Order(bytes: Buffer): "little" | "big" | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "little";
  return bytes[0] === 0xfe && bytes[1] === 0xff ? "big" : undefined;
}

/** UTF-16 by its byte order mark, else UTF-8, else one byte to a character, as in older Windows sources. */
export function decodeText(bytes: Buffer): string {
  const order = utf16Order(bytes);
  if (order) {
    const units = bytes.subarray(2, bytes.length - (bytes.length % 2));
    return (order === "big" ? Buffer.from(units).swap16() : units).toString("utf16le");
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return bytes.toString("latin1");
  }
}

const FORBIDDEN = /[\p{Cc}\\/:*?"<>|]|[. ]$/gu;
const DEVICE = /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\.|$)/i;

/** One part of a path, changed as little as needed to name an ordinary file on Windows and under Wine. */
export function portableName(name: string): string {
  const plain = name.replace(FORBIDDEN, "_");
  return DEVICE.test(plain) ? `_${plain}` : plain;
}

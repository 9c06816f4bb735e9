import { isIPv4 } from "node:net";

export type Address = { path: string } | { host: string; port: number };

/** Reads a listener as LLDB prints it, or HOST:PORT. */
export function parseAddress(uri: string): Address | undefined {
  // Windows would take two leading separators, or an NT prefix, as a way to another machine.
  const path = /^unix-connect:\/\/(\/(?![/?])[^\\\p{Cc}]+)$/iu.exec(uri)?.[1];
  if (path) return { path };
  const [, bracketed, bare, digits] = /^(?:connection:\/\/)?(?:\[([\w.:-]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(uri) ?? [];
  const host = bracketed ?? bare;
  const port = Number(digits);
  return host && port > 0 && port <= 0xffff ? { host: host.toLowerCase(), port } : undefined;
}

export function isLocal(address: Address): boolean {
  if ("path" in address) return true;
  const { host } = address;
  return host === "localhost" || host === "::1" || (isIPv4(host) && host.startsWith("127."));
}

export interface Address {
  host: string;
  port: number;
}

/** Reads HOST:PORT, with an IPv6 host in brackets. */
export function parseAddress(endpoint: string): Address | undefined {
  const [, bracketed, plain, digits] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(endpoint) ?? [];
  const host = bracketed ?? plain;
  const port = Number(digits);
  return host && port > 0 && port <= 0xffff ? { host, port } : undefined;
}

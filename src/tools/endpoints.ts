import type { Effect } from "../debugger/effects.ts";

const HOST = String.raw`(?:localhost|127(?:\.(?:25[0-5]|2[0-4]\d|1?\d?\d)){3}|\[::1\]|\[127\.0\.0\.1\])`;
const PORT = String.raw`\d{1,5}`;
const PASSWORD = String.raw`(?:,password=\w+)?`;

const LOOPBACK_FORMS = [
  `:?${PORT}`,
  `${HOST}:${PORT}`,
  String.raw`(?:ws|http|connection|connect)://${HOST}:${PORT}(?:/[\w./-]*)?`,
  String.raw`unix-connect://(?:/[\w.@+-]+)+`,
  `tcp:(?:server=${HOST},port=${PORT}|port=${PORT},server=${HOST})${PASSWORD}`,
  String.raw`npipe:(?:server=\.,pipe=[\w-]+|pipe=[\w-]+,server=\.)${PASSWORD}`,
].map((form) => new RegExp(`^${form}$`, "i"));

/** Only whole, known forms count: any other text may name another machine, a device or a DLL. */
export function isLoopback(endpoint: string): boolean {
  return LOOPBACK_FORMS.some((form) => form.test(endpoint));
}

export function urlEffects(text: string): Effect[] {
  if (!URL.canParse(text)) return ["host"];
  const { protocol, hostname, pathname } = new URL(text);
  if (protocol === "file:") return hostname === "" && !/^\/(?:\/|%2f|%5c)/i.test(pathname) ? [] : ["host"];
  return /^https?:$/.test(protocol) && isLoopback(`${hostname}:1`) ? [] : ["host"];
}

/** A browser has many switches that start a wrapper or open a port, so the harmless ones are listed. */
const PLAIN_BROWSER_SWITCH =
  /^--(?:headless(?:=\w+)?|incognito|inprivate|disable-gpu|start-maximized|auto-open-devtools-for-tabs|window-size=[\d,]+|lang=[\w-]+)$/;

export function switchEffects(switches: string[]): Effect[] {
  return switches.every((one) => PLAIN_BROWSER_SWITCH.test(one)) ? [] : ["host"];
}

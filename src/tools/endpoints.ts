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

import { processEnding } from "./ending.ts";
import type { HttpOptions } from "./http/listen.ts";

/** Serves until a signal comes, closes every client's sessions, and returns the exit code. */
export async function serveHttp(options: HttpOptions, announce: (url: string) => void): Promise<number> {
  const ended = processEnding(options.warn);
  const { listen } = await import("./http/listen.ts");
  const listener = await listen(options).catch((error: Error) => options.warn(`--http: ${error.message}`));
  if (!listener) return 1;
  announce(listener.url);
  const code = await ended;
  await listener.close();
  return code;
}

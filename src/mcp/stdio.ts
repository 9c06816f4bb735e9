import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { processEnding } from "./ending.ts";
import type { McpServer } from "./server.ts";
import { within } from "./within.ts";

/** Lets a script that pipes its requests in get the quick answers. */
const LAST_CALLS_MS = 250;

/** Serves until the client goes or a signal comes, closes the sessions, and returns the exit code. */
export async function serveStdio(
  { server, settled, close }: McpServer,
  warn: (message: string) => void,
): Promise<number> {
  const ended = new Promise<number>((resolve) => {
    const end = () => resolve(0);
    // The SDK's transport does not notice the end of its input.
    process.stdin.on("end", end).on("error", end);
    process.stdout.on("error", end);
    // The transport closes by itself only on a message beyond its size limit.
    server.onclose = () => resolve(1);
    void processEnding(warn).then(resolve);
  });
  server.onerror = (error) => warn(`Protocol error: ${error.message.replace(/\s+/g, " ").slice(0, 200)}`);
  await server.connect(new StdioServerTransport());

  const code = await ended;
  await within(LAST_CALLS_MS, settled().then(nextTurn));
  await close();
  await within(LAST_CALLS_MS, new Promise((flushed) => process.stdout.write("", flushed)));
  return code;
}

/** By then the SDK has sent the replies of the calls that have ended. */
function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

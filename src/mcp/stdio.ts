import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { McpServer } from "./server.ts";
import { within } from "./within.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"] as const;
/** Lets a script that pipes its requests in get the quick answers. */
const LAST_CALLS_MS = 250;
const CLOSE_SESSIONS_MS = 5000;

export interface StdioHooks {
  closeSessions(): Promise<unknown>;
  warn(message: string): void;
}

/** Serves until the client goes or a signal comes, closes the sessions, and returns the exit code. */
export async function serveStdio({ server, settled }: McpServer, { closeSessions, warn }: StdioHooks): Promise<number> {
  const ended = new Promise<number>((resolve) => {
    const end = () => resolve(0);
    // The SDK's transport does not notice the end of its input.
    process.stdin.on("end", end).on("error", end);
    process.stdout.on("error", end);
    // With the client gone, a warning has nowhere to go; it must not become a second fault.
    process.stderr.on("error", () => {});
    for (const signal of SIGNALS) process.on(signal, end);
    // The transport closes by itself only on a message beyond its size limit.
    server.onclose = () => resolve(1);
    // One session's stray rejection must not cost the others.
    process.on("unhandledRejection", (reason) => warn(`Unexpected failure: ${stackOf(reason)}`));
    process.on("uncaughtException", (error) => {
      warn(`Shutting down after an unexpected failure: ${stackOf(error)}`);
      resolve(1);
    });
  });
  server.onerror = (error) => warn(`Protocol error: ${error.message.replace(/\s+/g, " ").slice(0, 200)}`);
  await server.connect(new StdioServerTransport());

  const code = await ended;
  await within(LAST_CALLS_MS, settled().then(nextTurn));
  // Closing cancels the calls that are left, so that a target which is still being opened is given up.
  await server.close();
  await within(CLOSE_SESSIONS_MS, Promise.allSettled([closeSessions(), settled().then(closeSessions)]));
  await within(LAST_CALLS_MS, new Promise((flushed) => process.stdout.write("", flushed)));
  return code;
}

/** By then the SDK has sent the replies of the calls that have ended. */
function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

function stackOf(error: unknown): string {
  return (error instanceof Error && error.stack) || String(error);
}

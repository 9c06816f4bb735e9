import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ErrorCode } from "@modelcontextprotocol/sdk/types.js";
import { processEnding } from "./ending.ts";
import { limitFrames, MAX_FRAME_MIB } from "./frames.ts";
import type { McpServer } from "./server.ts";
import { within } from "./within.ts";

/** Lets a script that pipes its requests in get the quick answers. */
const LAST_CALLS_MS = 250;

/** Serves until the client goes or a signal comes, closes the sessions, and returns the exit code. */
export async function serveStdio(
  { server, settled, close }: McpServer,
  warn: (message: string) => void,
): Promise<number> {
  const frames = limitFrames((id) => {
    const message = `A message of more than ${MAX_FRAME_MIB} MiB was dropped. Send less in one call.`;
    warn(message);
    if (id !== undefined)
      void transport.send({ jsonrpc: "2.0", id, error: { code: ErrorCode.InvalidRequest, message } });
  });
  const transport = new StdioServerTransport(frames);
  const ended = new Promise<number>((resolve) => {
    const end = () => resolve(0);
    // The SDK's transport does not notice the end of its input.
    frames.on("end", end);
    process.stdin.on("error", end);
    process.stdout.on("error", end);
    server.onclose = () => resolve(1);
    void processEnding(warn).then(resolve);
  });
  server.onerror = (error) => warn(`Protocol error: ${error.message.replace(/\s+/g, " ").slice(0, 200)}`);
  await server.connect(transport);
  process.stdin.pipe(frames);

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

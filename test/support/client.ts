// A real MCP client on the real bundle, with replies parsed into their parts.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { ElicitRequest, ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import { ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const BUNDLE = resolve(CHECKOUT, process.env.RINGSIDE_BUNDLE ?? "dist", "ringside-mcp.js");
export const RINGSIDE_HOME = process.env.RINGSIDE_HOME ?? join(CHECKOUT, ".cache", "ringside");

export interface ServerOptions {
  flags?: string[];
  /** Added to this process's environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** Replaces `[node, bundle]`. */
  command?: string[];
  /** Answers the server's questions. Without it the client declares no elicitation. */
  elicit?: (params: ElicitRequest["params"]) => ElicitResult | Promise<ElicitResult>;
  /** Folders, read again each time the server asks. Without it the client declares no roots. */
  roots?: string[];
}

export interface Reply {
  text: string;
  isError: boolean;
  /** The first line. */
  head: string;
  session: string | undefined;
  /** The lines inside the envelope. */
  body: string[];
  /** The lines after the envelope, or after the first line where there is none. */
  notes: string[];
  /** The error's code. */
  code: string | undefined;
}

export type TestServer = Awaited<ReturnType<typeof startServer>>;

/** For `env`: a spare host for the next session, as users have. */
export const WITH_SPARE = { RINGSIDE_SPARE_HOST: undefined };

/** An `elicit` that confirms everything. */
export const approve = (): ElicitResult => ({ action: "accept", content: { confirm: true } });

export function parseReply(text: string, isError: boolean): Reply {
  const [head = "", ...rest] = text.split("\n");
  const id = rest[0]?.match(/^<untrusted (\w+)>$/)?.[1];
  const end = id ? rest.indexOf(`</untrusted ${id}>`) : -1;
  if (id && end < 0) throw new Error(`The envelope is not closed:\n${text}`);
  return {
    text,
    isError,
    head,
    session: head.match(/^(s\d\S*) /)?.[1],
    body: id ? rest.slice(1, end) : [],
    notes: rest.slice(end + 1),
    code: head.match(/^error ([A-Z_]+):/)?.[1],
  };
}

/** The environment of a server under test: nothing in it leads to a symbol server. */
export function serverEnvironment(extra: ServerOptions["env"] = {}): Record<string, string> {
  // Most of these servers would start a spare host only to end it.
  const all = {
    RINGSIDE_SPARE_HOST: "off",
    ...process.env,
    RINGSIDE_HOME,
    _NT_SYMBOL_PATH: undefined,
    _NT_ALT_SYMBOL_PATH: undefined,
    ...extra,
  };
  return Object.fromEntries(Object.entries(all).filter((entry): entry is [string, string] => entry[1] !== undefined));
}

export function createClient({ elicit, roots }: ServerOptions) {
  const capabilities = { ...(elicit && { elicitation: { form: {} } }), ...(roots && { roots: { listChanged: true } }) };
  const client = new Client({ name: "ringside-tests", version: "1.0.0" }, { capabilities });
  if (elicit) client.setRequestHandler(ElicitRequestSchema, (request) => elicit(request.params));
  if (roots)
    client.setRequestHandler(ListRootsRequestSchema, () => ({
      roots: roots.map((folder) => ({ uri: pathToFileURL(folder).href })),
    }));
  return client;
}

export async function startServer(options: ServerOptions = {}) {
  const scratch = mkdtempSync(join(tmpdir(), "ringside-test-"));
  const auditLog = join(scratch, "audit.jsonl");
  const [command = "", ...leading] = options.command ?? [process.execPath, BUNDLE];
  const transport = new StdioClientTransport({
    command,
    // A later --audit-log among the flags wins.
    args: [...leading, "--audit-log", auditLog, ...(options.flags ?? [])],
    env: serverEnvironment(options.env),
    cwd: options.cwd ?? CHECKOUT,
    stderr: "pipe",
  });
  let stderr = "";
  transport.stderr?.on("data", (chunk) => {
    stderr += chunk;
  });
  const client = createClient(options);
  try {
    await client.connect(transport);
  } catch (error) {
    rmSync(scratch, { recursive: true, force: true });
    throw new Error(`The server did not start: ${error}\n${stderr}`);
  }

  async function call(tool: string, args: Record<string, unknown> = {}, request?: RequestOptions): Promise<Reply> {
    const result = await client.callTool({ name: tool, arguments: args }, undefined, { timeout: 110_000, ...request });
    const text = (result.content as { text: string }[]).map((part) => part.text).join("\n");
    return parseReply(text, result.isError === true);
  }
  const expecting =
    (isError: boolean): typeof call =>
    async (tool, args, request) => {
      const reply = await call(tool, args, request);
      if (reply.isError === isError) return reply;
      throw new Error(`${tool} ${JSON.stringify(args)} should ${isError ? "fail" : "succeed"}:\n${reply.text}`);
    };

  return {
    client,
    pid: transport.pid as number,
    call,
    ok: expecting(false),
    fails: expecting(true),
    stderr: () => stderr,
    /** The audit log's records so far. */
    audit: () =>
      readFileSync(auditLog, "utf8")
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    async close() {
      await client.close();
      rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** A file under test/fixtures. */
export const fixture = (path: string) => join(CHECKOUT, "test", "fixtures", path);

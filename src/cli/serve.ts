import { join } from "node:path";
import { Sessions } from "../debugger/sessions.ts";
import { createServer } from "../mcp/server.ts";
import { serveStdio } from "../mcp/stdio.ts";
import { stateFolder } from "../platform/folders.ts";
import { loadFormat } from "../render/format.ts";
import { AuditLog } from "../safety/audit.ts";
import { Pipeline } from "../safety/pipeline.ts";
import { Policy } from "../safety/policy.ts";
import { TOOLS } from "../tools/index.ts";
import { listEngines } from "./engines.ts";
import type { Flags } from "./flags.ts";

function warn(message: string): void {
  process.stderr.write(`ringside-mcp: ${message}\n`);
}

/** Puts the parts together and serves stdio. Returns the exit code. */
export async function serve(flags: Flags, version: string): Promise<number> {
  const { maxSessions, idleTimeoutMs, onClose, groups } = flags;
  const policy = new Policy(flags.policy);
  const sessions = new Sessions({ engines: listEngines(flags), maxSessions, idleTimeoutMs, onClose });
  const audit = new AuditLog(flags.auditLog ?? join(stateFolder(), "audit.jsonl"), warn);
  const format = await loadFormat(flags.format);
  const pipeline = new Pipeline({ tools: TOOLS, groups, sessions, policy, audit, format });

  if (process.stdin.isTTY) warn("Waiting for an MCP client on stdin. Ctrl+C ends it; --help shows the usage.");
  return serveStdio(createServer(pipeline, version), { closeSessions: () => sessions.closeAll(), warn });
}

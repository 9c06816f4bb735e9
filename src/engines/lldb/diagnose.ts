import type { Finding } from "../../debugger/findings.ts";
import { readAdverts } from "./discovery.ts";

/** Contacts none of them: they are somebody's sessions. */
export async function diagnose(): Promise<Finding[]> {
  const name = "running LLDB";
  const adverts = await readAdverts();
  if (adverts.length > 0)
    return adverts.map(({ pid, endpoint }) => ({ name, note: `pid ${pid} advertises ${endpoint}` }));
  const fix = "In LLDB 21 or later, run `protocol-server start MCP listen://localhost:0`.";
  return [{ name, problem: "None advertises a server in ~/.lldb.", fix }];
}

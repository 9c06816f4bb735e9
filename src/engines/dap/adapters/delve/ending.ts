import type { Disposition } from "../../../../debugger/model.ts";
import type { Parts } from "../../adapter.ts";
import { AdapterError } from "../../connection.ts";

const SIGNAL_BASE = 128;

/** Most versions send no `exited` event, but give the status in their refusal of whatever is asked next. */
export async function exitCode({ connection }: Parts): Promise<number | undefined> {
  const refusal = await connection.request("stackTrace", { threadId: 1 }).catch((error: unknown) => error);
  const status = refusal instanceof AdapterError && /has exited with status (-?\d+)/.exec(refusal.detail ?? "")?.[1];
  if (!status) return undefined;
  return status.startsWith("-") ? SIGNAL_BASE - Number(status) : Number(status);
}

export function otherOutcome({ request, connection }: Parts, disposition: Disposition): string | undefined {
  if (disposition === "terminate") return undefined;
  // Delve offers the choice only where it can spare the process.
  if (request.kind === "launch" || !connection.capabilities.supportTerminateDebuggee)
    return "The process was ended: Delve does not let go of a program that it started for one client.";
  if (request.kind === "attach" && request.pid === undefined && disposition === "suspend")
    return "The process was left to the headless Delve, which keeps it stopped if it accepts further clients.";
  return undefined;
}

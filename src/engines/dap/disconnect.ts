import type { Disposition } from "../../debugger/model.ts";
import type { P } from "./protocol.ts";

export function disconnectFor(disposition: Disposition): P.DisconnectArguments {
  return { terminateDebuggee: disposition === "terminate", suspendDebuggee: disposition === "suspend" || undefined };
}

export function dispositionOf({ terminateDebuggee, suspendDebuggee }: P.DisconnectArguments): Disposition {
  if (terminateDebuggee) return "terminate";
  return suspendDebuggee ? "suspend" : "resume";
}

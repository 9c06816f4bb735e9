import type { Disposition, TargetState } from "../../../debugger/model.ts";
import type { Link } from "../link.ts";

export const RECOVERY =
  "The machine may be frozen, or freeze at a breakpoint left in it: restore the link, attach again and close.";
const HALTED = "The kernel was left halted, without breakpoints. To resume it, attach again and close with resume.";

function outcomeOf(disposition: Disposition, state: TargetState): string {
  if (disposition === "suspend") return HALTED;
  if (disposition === "terminate") return `A kernel cannot be ended. ${HALTED}`;
  const crashed = state.kind === "stopped" && state.stop.reason === "bugcheck";
  return `The kernel was resumed, without breakpoints${crashed ? ", and goes on with its bugcheck" : ""}.`;
}

/** Has the host leave the kernel and exit. Returns what became of the kernel. */
export async function releaseKernel(link: Link, disposition: Disposition, state: TargetState): Promise<string> {
  if (!link.host.alive) return `The kernel was not resumed, as the session had failed. ${RECOVERY}`;
  const released = await link.release(disposition);
  if (released === undefined) return `The kernel did not answer and was not resumed. ${RECOVERY}`;
  if (released) return outcomeOf(disposition, state);
  return state.kind === "waiting"
    ? "No kernel had answered, so there was none to resume."
    : "The kernel had gone, so there was none to resume.";
}

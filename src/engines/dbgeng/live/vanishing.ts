import type { Link } from "../link.ts";
import type { Processes } from "./processes.ts";

const LOOK_EVERY_MS = 1000;

/**
 * A process that is ended from outside while the engine holds it may never report its exit. Calls `vanished` once the only
 * process has been gone at two looks, which leaves an ordinary exit the time to arrive.
 */
export function watchForVanishing(link: Link, processes: Processes, vanished: () => void): void {
  let wasGone = false;
  const timer = setInterval(async () => {
    const [only, other] = processes.all;
    if (!link.host.alive || !only) return clearInterval(timer);
    const isGone = !other && !(await link.call("isRunning", { pid: only.facts.pid }).catch(() => true));
    if (isGone && wasGone && processes.known(only.id)) {
      clearInterval(timer);
      vanished();
    }
    wasGone = isGone;
  }, LOOK_EVERY_MS).unref();
}

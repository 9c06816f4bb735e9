import type { TargetListener } from "../../../debugger/target.ts";
import type { LastEvent } from "../addon.ts";
import type { Link } from "../link.ts";
import { Runner, type RunnerHooks } from "./runner.ts";

/** Waits until the engine stops for the first time. `start` sets it going; the target then takes over the runner. */
export function runToFirstBreak(
  link: Link,
  listener: TargetListener,
  judge: RunnerHooks["judge"],
  start: (runner: Runner) => Promise<void>,
): Promise<{ runner: Runner; last: LastEvent }> {
  return new Promise((resolve, reject) => {
    const runner: Runner = new Runner(link, {
      judge,
      halted: async (last) => void resolve({ runner, last }),
      resumed() {},
      failed: reject,
      output: (output) => listener.output(output),
    });
    start(runner).catch(reject);
  });
}

// Runs in `node --test`'s own process, which has no inspector and only starts one process for each file.
import { createHook } from "node:async_hooks";

/** With --test-timeout it would kill a process that is stopped in. */
export function disarmFileTimeouts(): void {
  createHook({
    init(_id, type, _trigger, timer) {
      if (type === "Timeout" && /\bstopTest \(node:/.test(new Error().stack ?? ""))
        Reflect.set(timer, "_onTimeout", () => {});
    },
  }).enable();
}

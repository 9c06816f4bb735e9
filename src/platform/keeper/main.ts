// The keeper process. When the server's end of its input closes, even by a kill, it tidies up after the server.
import { rmSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { isRunning } from "../is-running.ts";
import type { Charge, Errand, KeeperMessage } from "./tell.ts";
import { endTree } from "./tree.ts";

const ERRAND_MS = 30_000;
const POLL_MS = 50;

const duties = new Map<string, Charge | Errand>();

async function end(charge: Charge): Promise<void> {
  const deadline = performance.now() + charge.graceMs;
  let { pids } = charge;
  for (; pids.length > 0 && performance.now() < deadline; pids = pids.filter(isRunning)) await delay(POLL_MS);
  endTree({ ...charge, pids });
  for (const folder of charge.scratch) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}

async function run({ script, orders }: Errand): Promise<void> {
  const { carryOut }: { carryOut(orders: unknown): Promise<void> } = createRequire(script)(script);
  await Promise.race([carryOut(orders), delay(ERRAND_MS)]);
}

createInterface({ input: process.stdin })
  .on("line", (line) => {
    const message: KeeperMessage = JSON.parse(line);
    if ("drop" in message) duties.delete(message.drop);
    else duties.set(message.mark, message);
  })
  .on("close", async () => {
    await Promise.allSettled([...duties.values()].map((duty) => ("script" in duty ? run(duty) : end(duty))));
    process.exit(0);
  });

// The keeper process. When the server's end of its input closes, even by a kill, it ends what the server had started.
import { rmSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Charge } from "./kept.ts";
import { endTree } from "./tree.ts";

const charges = new Map<string, Charge>();

createInterface({ input: process.stdin })
  .on("line", (line) => {
    const message: Charge | { drop: string } = JSON.parse(line);
    if ("drop" in message) charges.delete(message.drop);
    else charges.set(message.mark, message);
  })
  .on("close", () => {
    for (const charge of charges.values())
      setTimeout(() => {
        endTree(charge);
        for (const folder of charge.scratch) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
      }, charge.graceMs);
  });

import { dirname } from "node:path";
import { buildOrder, ORDER_SOURCE } from "../support/programs.ts";
import { liveContract } from "./live.ts";
import { orderAtCrash, orderRunning } from "./order.ts";
import { stoppedContract } from "./stopped.ts";

const ABILITIES = [
  "memory",
  "registers",
  "disassembly",
  "commands",
  "execution",
  "breakpoints",
  "writes",
  "stdin",
  "dumps",
] as const;

stoppedContract({
  name: "DbgEng on an x64 process",
  server: { roots: [dirname(ORDER_SOURCE)] },
  abilities: ABILITIES,
  open: async () => ({ tool: "debug_launch", args: { program: (await buildOrder()).path } }),
  ...orderAtCrash("x64"),
});

for (const arch of ["x64", "x86"] as const)
  liveContract({
    name: `DbgEng on an ${arch} process`,
    server: { roots: [dirname(ORDER_SOURCE)] },
    abilities: ABILITIES,
    launch: async () => ({ program: (await buildOrder({ arch })).path }),
    ...orderRunning(arch),
  });

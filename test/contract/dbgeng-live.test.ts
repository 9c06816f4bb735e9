import { dirname } from "node:path";
import { buildOrder, ORDER_SOURCE } from "../support/programs.ts";
import { liveContract } from "./live.ts";
import { orderRunning } from "./order.ts";

for (const arch of ["x64", "x86"] as const)
  liveContract({
    name: `DbgEng on an ${arch} process`,
    server: { roots: [dirname(ORDER_SOURCE)] },
    abilities: [
      "memory",
      "registers",
      "disassembly",
      "commands",
      "execution",
      "breakpoints",
      "writes",
      "stdin",
      "dumps",
    ],
    launch: async () => ({ program: (await buildOrder({ arch })).path }),
    ...orderRunning(arch),
  });

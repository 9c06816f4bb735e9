import { join } from "node:path";
import { buildGo, GO_PROGRAMS, goCore, goLine, goServer } from "../support/go.ts";
import { hitsContract } from "./hits.ts";
import { liveContract } from "./live.ts";
import { orderRun } from "./order.ts";
import { stoppedContract } from "./stopped.ts";

const program = buildGo("order");
const at = (name: string, text: string) => goLine("order/order.go", `main.${name}`, text);
const fault = at("sell", "cost := product");
const call = at("total", "cost := sell");
const triage = [/panic: runtime error: invalid memory address or nil pointer/, /SIGSEGV at address 0x0$/];
const STILL = ["memory", "registers", "disassembly"] as const;
const LIVE = [...STILL, "execution", "breakpoints", "writeVariable", "stdin"] as const;

liveContract({
  name: "Delve",
  server: goServer,
  capabilities: LIVE,
  launch: async () => ({ program }),
  loop: { call, add: at("total", "sum += cost"), print: at("total", "Printf") },
  callee: at("sell", "product := "),
  ...orderRun(fault.file, "sum"),
  crash: { at: fault, triage, exitCode: 2 },
});

const crashed = {
  server: goServer,
  reason: "exception",
  belowRuntime: true,
  bareDisassembly: true,
  triage,
  frames: [
    { ...fault, locals: { item: '*main.Item {code: "Pen", quantity: 5}' } },
    { ...call, locals: { i: "3", sum: "3425" } },
    at("main", "Due:"),
  ],
  otherThread: { ...at("keepShopOpen", "time.Sleep"), locals: { hours: "8" } },
  nested: { frame: 1, expression: "order", path: ["items", "[3]", "code"], value: '"Pen"' },
  list: { frame: 1, expression: "order.items", children: ["[0]", "[1]", "[2]", "[3]"] },
  evaluations: [
    { frame: 0, expression: "item.quantity * 2", value: "10" },
    { frame: 0, expression: 'catalogue["ink"].price', value: "900" },
    { frame: 1, expression: "uint8(len(order.items)) + 010", value: "14" },
  ],
  module: { name: "order", symbols: "loaded" },
  memory: { frame: 1, expression: "order.customer", text: "Corner Books", searchNeedsSize: true },
  registers: { instruction: "rip", stack: "rsp" },
};

stoppedContract({
  ...crashed,
  name: "Delve at a panic",
  capabilities: LIVE,
  open: async () => ({ tool: "debug_launch", args: { program } }),
});

stoppedContract({
  ...crashed,
  name: "Delve on a core",
  capabilities: STILL,
  open: async () => ({ tool: "debug_open_dump", args: { path: goCore(program), program } }),
});

hitsContract({
  name: "Delve",
  server: goServer,
  file: join(GO_PROGRAMS, "rounds", "rounds.go"),
  launch: async () => ({ program: buildGo("rounds") }),
  member: "held.value",
  takes: "conditions",
  pauseHidesHit: true,
});

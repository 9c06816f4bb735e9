import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../support/client.ts";
import { NODES } from "../v8/nodes.ts";
import { liveContract } from "./live.ts";
import { stoppedContract } from "./stopped.ts";

const file = join(CHECKOUT, "test", "programs", "order.mjs");
const lines = readFileSync(file, "utf8").split("\n");
const at = (name: string, text: string) => ({
  function: name,
  file,
  line: lines.findIndex((line) => line.includes(text)) + 1,
});
const CALL = at("total", "cost = sell(");
const FAULT = at("sell", "CATALOGUE[item.code]");
const triage = [/Uncaught TypeError: Cannot read properties of undefined/];

for (const { name, server } of NODES) {
  const subject = {
    name: `V8 in ${name}`,
    server,
    abilities: ["execution", "breakpoints", "writes", "stdin", "commands"],
  } as const;

  liveContract({
    ...subject,
    launch: async () => ({ program: file }),
    loop: { call: CALL, add: at("total", "due += cost"), print: at("total", "console.log(`") },
    callee: FAULT,
    evaluatesWhileRunning: true,
    noCode: { file, line: 9000 },
    names: { counter: "i", result: "cost", sum: "due" },
    results: [300, 425, 2700],
    printed: ["pen: 300", "pad: 425", "ink: 2700"],
    crash: { at: FAULT, triage, exitCode: 1, exception: "TypeError" },
    waiting: { args: ["--ask"], prompt: "Last item?", answer: "pen\n", lastOutput: "Due: 4175" },
  });

  stoppedContract({
    ...subject,
    open: async () => ({ tool: "debug_launch", args: { program: file } }),
    reason: "exception",
    triage,
    frames: [
      { ...FAULT, locals: { item: 'Item {code: "Pen", quantity: 5}' } },
      { ...CALL, locals: { i: "3", due: "3425" } },
      at("(anonymous)", '"Due:"'),
    ],
    nested: { frame: 1, expression: "items", path: ["[2]", "code"], value: '"ink"' },
    list: { frame: 0, expression: "CATALOGUE", children: ["pen", "pad", "ink"] },
    evaluations: [
      { frame: 0, expression: "item.quantity * 2", value: "10" },
      { frame: 1, expression: "items[i - 1].label()", value: '"INK"' },
    ],
    module: { name: "order.mjs", symbols: "loaded" },
    command: { text: "Runtime.getHeapUsage", output: /usedSize/ },
  });
}

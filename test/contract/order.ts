// examples/crash/order.c as the contract suite sees it, simulated or real.
import { lineOf, ORDER_SOURCE } from "../support/programs.ts";
import type { Line, LiveDescription, StoppedDescription, Subject } from "./description.ts";

function at(name: string, fragment: string): Line {
  return { function: name, file: ORDER_SOURCE, line: lineOf(ORDER_SOURCE, fragment) };
}

const FAULT = at("sell", "product->price");
const CALL = at("total", "cost = sell(");
const TRIAGE = [/^Read from address 0x8\b/, /^0xc0000005 ACCESS_VIOLATION at order\.exe\+0x/, /^faulting thread \d/];

export function orderAtCrash(arch: "x64" | "x86"): Omit<StoppedDescription, keyof Subject | "open"> {
  return {
    reason: "exception",
    triage: TRIAGE,
    frames: [
      { ...FAULT, locals: { product: /^(0x0|null|NULL)\b/, item: /"Pen"/ } },
      { ...CALL, locals: { sum: "3425", i: "3" } },
      { ...at("main", "due = total("), locals: { argc: "1", order: /1042/ } },
    ],
    // It may not have reached its Sleep yet.
    otherThread: { function: "keep_shop_open", locals: { hours: "8" } },
    nested: { frame: 1, expression: "order", path: ["items", "[2]", "code"], value: '"ink"' },
    list: { frame: 2, expression: "order.items", children: ["[0]", "[1]", "[2]", "[3]"] },
    evaluations: [
      { frame: 0, expression: "item->quantity * 10", value: "50" },
      { frame: 0, expression: "units_sold", value: "6" },
      { frame: 0, expression: "catalogue[2].stock", value: "9" },
      { frame: 1, expression: "order->items[i].code", value: '"Pen"' },
      { frame: 1, expression: "order->customer", value: /"Corner Books"/ },
      { frame: 2, expression: "order.tier", value: /^GOLD\b/ },
    ],
    module: { name: "order.exe", symbols: "loaded" },
    memory: { frame: 0, expression: "item->code", text: "Pen" },
    registers: arch === "x64" ? { instruction: "rip", stack: "rsp" } : { instruction: "eip", stack: "esp" },
    command: { text: "lm", output: /\border\b/ },
  };
}

export function orderRunning(arch: "x64" | "x86"): Omit<LiveDescription, keyof Subject | "launch"> {
  return {
    loop: { call: CALL, add: at("total", "sum += cost"), print: at("total", '"%s: %d') },
    callee: at("sell", "product = find_product("),
    noCode: { file: ORDER_SOURCE, line: 9000 },
    names: { counter: "i", result: "cost", sum: "sum" },
    results: [300, 425, 2700],
    printed: ["pen: 300", "pad: 425", "ink: 2700"],
    crash: { at: FAULT, triage: TRIAGE, exitCode: 0xc0000005, exception: "0xc0000005" },
    waiting: { args: ["--ask"], prompt: "Last item?", answer: "pen\n", lastOutput: "Due: 3758" },
    global: { name: "units_sold", value: 2 },
    scratchRegister: arch === "x64" ? "rcx" : "ecx",
  };
}

// The order program as the contract suite sees it: what is the same in every language, and the C original.
import { lineFinder, ORDER_SOURCE } from "../support/programs.ts";
import type { LiveDescription, StoppedDescription, Subject } from "./description.ts";

type AtCrash = Omit<StoppedDescription, keyof Subject | "open">;
type Running = Omit<LiveDescription, keyof Subject | "launch">;

/** `sum` names the variable that adds up the costs. `due` is less where the program gives a discount. */
export function orderRun(file: string, sum: string, due = 4175) {
  return {
    noCode: { file, line: 9000 },
    names: { counter: "i", result: "cost", sum },
    results: [300, 425, 2700],
    printed: ["pen: 300", "pad: 425", "ink: 2700"],
    waiting: { args: ["--ask"], prompt: "Last item?", answer: "pen\n", lastOutput: `Due: ${due}` },
  } satisfies Partial<Running>;
}

/** `file` is order.c for Windows or its twin for POSIX. What depends on the system is left to the caller. */
export function orderInC(file: string, triage: RegExp[], ending: { exitCode: number; exception: string }) {
  const at = lineFinder(file);
  const fault = at("sell", "product->price");
  const call = at("total", "cost = sell(");
  const atCrash = {
    reason: "exception",
    triage,
    frames: [
      { ...fault, locals: { product: /^(0x0|null|NULL)\b/, item: /"Pen"/ } },
      { ...call, locals: { sum: "3425", i: "3" } },
      { ...at("main", "due = total("), locals: { argc: "1", order: /1042/ } },
    ],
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
    memory: { frame: 0, expression: "item->code", text: "Pen" },
  } satisfies Partial<AtCrash>;
  const running: Running = {
    ...orderRun(file, "sum", 3758),
    loop: { call, add: at("total", "sum += cost"), print: at("total", '"%s: %d') },
    callee: at("sell", "product = find_product("),
    crash: { at: fault, triage, ...ending },
    global: { name: "units_sold", value: 2 },
  };
  return { atCrash, running };
}

const ON_WINDOWS = orderInC(
  ORDER_SOURCE,
  [/^Read from address 0x8\b/, /^0xc0000005 ACCESS_VIOLATION at order\.exe\+0x/, /^faulting thread \d/],
  { exitCode: 0xc0000005, exception: "0xc0000005" },
);

export function orderAtCrash(arch: "x64" | "x86"): AtCrash {
  return {
    ...ON_WINDOWS.atCrash,
    // It may not have reached its Sleep yet.
    otherThread: { function: "keep_shop_open", locals: { hours: "8" } },
    module: { name: "order.exe", symbols: "loaded" },
    registers: arch === "x64" ? { instruction: "rip", stack: "rsp" } : { instruction: "eip", stack: "esp" },
    command: { text: "lm", output: /\border\b/ },
  };
}

export function orderRunning(arch: "x64" | "x86"): Running {
  return { ...ON_WINDOWS.running, scratchRegister: arch === "x64" ? "rcx" : "ecx" };
}

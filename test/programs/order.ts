// order.c, as the contract suite must be told of it. For lldb and gdb.
import { join } from "node:path";
import type { Line, LiveDescription, StoppedDescription, Subject } from "../contract/description.ts";
import { CHECKOUT } from "../support/client.ts";
import { lineOf } from "../support/programs.ts";
import { buildNative, coreOf } from "./native.ts";

export const PROGRAMS = join(CHECKOUT, "test", "programs");
export const ORDER_C = join(PROGRAMS, "order.c");
/** Options of startServer: source is readable, and no symbol server is named. */
export const NATIVE_SERVER = { roots: [PROGRAMS], env: { DEBUGINFOD_URLS: "" } };

export const buildOrder = () => buildNative(ORDER_C);
export const orderCore = async () => coreOf(await buildOrder());

export function at(name: string, fragment: string): Line {
  return { function: name, file: ORDER_C, line: lineOf(ORDER_C, fragment) };
}

const FAULT = at("sell", "product->price");
const CALL = at("total", "cost = sell(");
const TRIAGE = [/ address 0x8 \(null plus an offset\)/, /^SIGSEGV\b/, /^faulting thread \d/];
const ARM = process.arch === "arm64";

export const orderAtCrash: Omit<StoppedDescription, keyof Subject | "open"> = {
  reason: "exception",
  triage: TRIAGE,
  frames: [
    { ...FAULT, locals: { product: /^(0x0|null|NULL)\b/, item: /"Pen/ } },
    { ...CALL, locals: { sum: "3425", i: "3" } },
    { ...at("main", "due = total("), locals: { argc: "1", order: /1042/ } },
  ],
  otherThread: { ...at("keep_shop_open", "sleep(hours"), locals: { hours: "8" } },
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
  module: { name: "order", symbols: "loaded" },
  memory: { frame: 0, expression: "item->code", text: "Pen" },
  registers: ARM ? { instruction: "pc", stack: "sp" } : { instruction: "rip", stack: "rsp" },
};

export const orderRunning: Omit<LiveDescription, keyof Subject> = {
  launch: async () => ({ program: await buildOrder() }),
  loop: { call: CALL, add: at("total", "sum += cost"), print: at("total", '"%s: %d') },
  callee: at("sell", "product = find_product("),
  noCode: { file: ORDER_C, line: 9000 },
  names: { counter: "i", result: "cost", sum: "sum" },
  results: [300, 425, 2700],
  printed: ["pen: 300", "pad: 425", "ink: 2700"],
  // As a shell reports it: 128 and the signal's number.
  crash: { at: FAULT, triage: TRIAGE, exitCode: 139, exception: "SIGSEGV" },
  waiting: { args: ["--ask"], prompt: "Last item?", answer: "pen\n", lastOutput: "Due: 3758" },
  global: { name: "units_sold", value: 2 },
  scratchRegister: ARM ? "x9" : "rcx",
};

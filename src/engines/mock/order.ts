// examples/crash/order.c, translated for the simulated processor.
import text from "../../../examples/crash/order.c";
import { call, type Definition, type Operation, ret, run, type Step, skipUnless } from "./routine.ts";
import { arrayOf, INT, ITEM, ORDER, PRODUCT, pointerTo, STRING, struct, VOID } from "./types.ts";

export const PROGRAM = "order.exe";
export const SOURCE = { file: "C:\\mock\\order.c", text };

export const GLOBALS = struct("globals", { catalogue: arrayOf(PRODUCT, 3), units_sold: INT });

function fill(array: string, fields: string[], rows: (string | number)[][]): string[] {
  return rows.flatMap((row, i) => row.map((value, j) => `${array}[${i}].${fields[j]} = ${JSON.stringify(value)}`));
}

export const INITIALISERS = fill(
  "catalogue",
  ["code", "price", "stock"],
  [
    ["pen", 150, 40],
    ["pad", 425, 25],
    ["ink", 900, 12],
  ],
);

const lines = text.split("\n");

/** Lines are found by their text, so that the simulation follows the file when they move. */
function lineOf(fragment: string): number {
  const index = lines.findIndex((line) => line.includes(fragment));
  if (index < 0) throw new Error(`order.c no longer has the line "${fragment}".`);
  return index + 1;
}

function at(fragment: string, ...operations: Operation[]): Step[] {
  return operations.map((operation) => ({ ...operation, line: lineOf(fragment) }));
}

/** A line that is one expression, with or without a declaration before it. */
function statement(expression: string): Step[] {
  return at(`${expression};`, run(expression));
}

function countTo(end: number, ...body: Step[]): Step[] {
  const head = `i < ${end}`;
  return [
    ...at(head, run("i = 0"), skipUnless(head, body.length + 2)),
    ...body,
    ...at(head, run("i++"), skipUnless("0", -body.length - 3)),
  ];
}

function define(name: string, rest: Omit<Definition, "name" | "module">): Definition {
  return { name, module: PROGRAM, line: lineOf(` ${name}(`), ...rest };
}

export const FUNCTIONS: Definition[] = [
  define("find_product", {
    parameters: { code: STRING },
    locals: { i: INT },
    returns: pointerTo(PRODUCT),
    steps: [
      ...countTo(
        3,
        ...at(
          "return &catalogue[i]",
          call("strcmp", "catalogue[i].code", "code"),
          skipUnless("rax == 0", 1),
          ret("&catalogue[i]"),
        ),
      ),
      ...at("return NULL", ret("NULL")),
    ],
  }),
  define("sell", {
    parameters: { item: pointerTo(ITEM) },
    locals: { product: pointerTo(PRODUCT), cost: INT },
    steps: [
      ...at("product = find_product", call("find_product", "item->code"), run("product = rax")),
      ...statement("cost = product->price * item->quantity"),
      ...statement("product->stock -= item->quantity"),
      ...statement("units_sold += item->quantity"),
      ...at("return cost", ret("cost")),
    ],
  }),
  define("total", {
    parameters: { order: pointerTo(ORDER) },
    locals: { sum: INT, i: INT, cost: INT },
    steps: [
      ...statement("sum = 0"),
      ...countTo(
        4,
        ...at("cost = sell", call("sell", "&order->items[i]"), run("cost = rax")),
        ...statement("sum += cost"),
        ...at('"%s: %d', call("printf", '"%s: %d\n"', "order->items[i].code", "cost")),
      ),
      ...at("return order->tier", ret("order->tier == GOLD ? sum - sum / 10 : sum")),
    ],
  }),
  define("keep_shop_open", {
    parameters: { opened: pointerTo(VOID) },
    locals: { hours: INT },
    steps: [
      ...statement("hours = 8"),
      ...at("SetEvent", call("SetEvent", "opened")),
      ...at("Sleep", call("Sleep", "hours * 3600000")),
      { ...ret("0"), line: lineOf("Sleep") + 1 },
    ],
  }),
  define("main", {
    parameters: { argc: INT, argv: pointerTo(STRING) },
    locals: { opened: pointerTo(VOID), order: ORDER, due: INT },
    steps: [
      ...at("setbuf", call("setbuf")),
      ...at("CreateEventA", call("CreateEventA"), run("opened = rax")),
      ...at("CreateThread", call("CreateThread", "keep_shop_open", "opened")),
      ...at("WaitForSingleObject", call("WaitForSingleObject", "opened")),
      ...at(
        "Order order =",
        ...["order.id = 1042", 'order.customer = "Corner Books"', "order.tier = GOLD"].map(run),
        ...fill(
          "order.items",
          ["code", "quantity"],
          [
            ["pen", 2],
            ["pad", 1],
            ["ink", 3],
            ["Pen", 5],
          ],
        ).map(run),
      ),
      ...at('"Order %d', call("printf", '"Order %d for %s\n"', "order.id", "order.customer")),
      ...at("argc > 1", skipUnless("argc > 1", 4), call("strcmp", "argv[1]", '"--ask"'), skipUnless("rax == 0", 2)),
      ...at("puts(", call("puts", '"Last item?"')),
      ...at("scanf(", call("scanf", "7", "order.items[3].code")),
      ...at("due = total", call("total", "&order"), run("due = rax")),
      ...at('"Due: %d', call("printf", '"Due: %d\n"', "due")),
      { ...ret("0"), line: lineOf('"Due: %d') + 1 },
    ],
  }),
];

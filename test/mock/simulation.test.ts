// What the simulation does beyond the contract that it shares with real engines.
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { expectValues, framesOf, outputOf, stateOf } from "../contract/replies.ts";
import { approve, startServer, type TestServer } from "../support/client.ts";
import { lineOf, ORDER_SOURCE } from "../support/programs.ts";

const at = (fragment) => `order.c:${lineOf(ORDER_SOURCE, fragment)}`;
let server: TestServer;
beforeAll(async () => {
  server = await startServer({ flags: ["--mock"], elicit: approve });
});
afterEach(() => server.call("debug_close"));
afterAll(() => server?.close());

const launch = (args = {}) => server.ok("debug_launch", { program: "anything", ...args });

test("any attach opens the simulation, and says that it is one", async () => {
  const reply = await server.ok("debug_attach", { pid: 1 });
  expect(stateOf(reply)).toBe("stopped: attach");
  expect(framesOf(reply.body)[0]).toBe(`total ${at("sum = 0")}`);
  expect(reply.notes).toContain("This is a simulation.");
});

test("a crash that is repaired lets the program finish, and one that is not ends it", async () => {
  await launch();
  await server.ok("debug_write", { kind: "variable", target: "product", value: 'find_product("pen")' });
  const reply = await server.ok("debug_continue");
  expect(stateOf(reply)).toBe("exited: 0");
  expect(outputOf(reply, "stdout")).toEqual(["Pen: 750", "Due: 3758"]);
  await server.ok("debug_close");
  await launch();
  expect(stateOf(await server.ok("debug_continue"))).toContain("0xc0000005");
});

test("going backwards restores earlier values", async () => {
  await launch({ break_at: [at("sum += cost")] });
  await server.ok("debug_continue");
  expectValues(await server.ok("debug_step"), { sum: "725" });
  expectValues(await server.ok("debug_step", { kind: "back" }), { sum: "300" });
  expectValues(await server.ok("debug_continue", { reverse: true }), { i: "0", sum: "0" });
  expect(stateOf(await server.ok("debug_continue", { reverse: true }))).toBe("stopped: entry");
});

test("a restarted frame runs again", async () => {
  await launch({ break_at: [at("return cost")] });
  const reply = await server.ok("debug_step", { kind: "restart_frame" });
  expect(framesOf(reply.body)[0]).toBe(`sell ${at("product = find_product(")}`);
  await server.ok("debug_continue");
  expectValues(await server.ok("debug_evaluate", { expressions: ["units_sold"] }), { units_sold: "4" });
});

test("a loop that never ends can be paused", async () => {
  await launch({ stop_on_entry: true });
  await server.ok("debug_breakpoints", { at: [at("sum += cost")], condition: "i = 0" });
  expect(stateOf(await server.ok("debug_continue", { timeout_ms: 100 }))).toBe("running");
  expect(stateOf(await server.ok("debug_pause"))).toBe("stopped: pause");
});

test("a jump to nowhere is a crash", async () => {
  await launch({ break_at: ["sell"] });
  await server.ok("debug_write", { kind: "register", target: "rip", value: "0x41414141" });
  expect((await server.ok("debug_continue")).body).toContain("Execution at address 0x41414141, which holds no code");
});

test("commands write and run, and a policy sees their effects", async () => {
  await launch({ break_at: [at("sum += cost")] });
  await server.ok("debug_command", { command: "eb &sum 10 00" });
  expectValues(await server.ok("debug_command", { command: "p" }), { sum: "316" });

  const guarded = await startServer({ flags: ["--mock", "--read-only"] });
  try {
    await guarded.ok("debug_attach", { pid: 1 });
    expectValues(await guarded.ok("debug_command", { command: "? order->id" }), { "order->id": "1042" });
    for (const command of ["eb &sum 10", "? sum++", "db sell(0)", ".dump x", "k; g"])
      expect((await guarded.fails("debug_command", { command })).code, command).toBe("FORBIDDEN");
  } finally {
    await guarded.close();
  }
});

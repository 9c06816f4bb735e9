// What lldb-dap owes beyond the contract. Every process that is attached to is started here.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { findPrograms } from "../../../src/os/find-program.ts";
import { expectLines, expectShown, expectValues, stateOf, variableOf } from "../../contract/replies.ts";
import { approve, startServer, type TestServer } from "../../support/client.ts";
import { buildNative } from "../../support/native.ts";
import { at, buildOrder, NATIVE_SERVER, orderAtCrash, orderCore, PROGRAMS } from "../../support/order.ts";
import { lineOf } from "../../support/programs.ts";
import { toolPath } from "../../support/tools.ts";

const PATIENT = { timeout_ms: 45_000 };
const POLLING = { timeout: 30_000, interval: 20 };
const BASKET = join(PROGRAMS, "basket.cpp");
const STOCK = join(PROGRAMS, "stock.rs");
const ADD = at("total", "sum += cost");
const folder = mkdtempSync(join(tmpdir(), "ringside-lldb-"));

let server: TestServer;
const start = (options = {}) => startServer({ elicit: approve, ...NATIVE_SERVER, ...options });
const call = (tool: string, args = {}) => server.ok(tool, { ...PATIENT, ...args });
const launch = async (source: string, args = {}) =>
  call("debug_launch", { program: await buildNative(source), ...args });
const inBasket = (fragment: string) => [`basket.cpp:${lineOf(BASKET, fragment)}`];

async function ownServer(options = {}) {
  const own = await start(options);
  onTestFinished(() => own.close());
  return own;
}

function withAdapter(path: string) {
  const config = join(mkdtempSync(join(folder, "config-")), "config.json");
  writeFileSync(config, JSON.stringify({ adapters: { lldb: { path } } }));
  return ownServer({ flags: ["--config", config] });
}

/** Waits for a line of input. `finish` gives it one, and then its exit code. */
async function waitingOrder() {
  const child = spawn(await buildOrder(), ["--ask"]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit");
  let printed = "";
  child.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  await expect.poll(() => printed, POLLING).toContain("Last item?");
  return { pid: child.pid, finish: () => (child.stdin.write("pen\n") ? exited.then(([code]) => code) : undefined) };
}

const status = (pid) => (existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/status`, "utf8") : "State:\tZ");
const isGone = (pid) => /^State:\tZ/m.test(status(pid));
const childrenOf = (pid: number, name: string) =>
  execFileSync("ps", ["-o", "pid=,comm=", "--ppid", `${pid}`], { encoding: "utf8" })
    .split("\n")
    .filter((row) => row.includes(name))
    .map((row) => Number.parseInt(row, 10));

beforeAll(async () => {
  server = await start();
});
afterEach(async () => {
  for (const row of (await server.ok("debug_sessions")).body.filter((line) => /^s\d/.test(line)))
    await server.ok("debug_close", { session: row.split(" ")[0] });
});
afterAll(async () => {
  await server?.close();
  rmSync(folder, { recursive: true, force: true });
});

describe("lldb-dap 19", () => {
  test("C++: containers, commands that resume, endless calls, a throw and an uncaught exception", async () => {
    const first = await launch(BASKET, { break_at: inBasket("quantities = {") });
    expectValues(first, { customer: '"Corner Books"' });
    const stepped = await call("debug_command", { command: "next" });
    expect(stateOf(stepped)).toBe("stopped: step");
    expectValues(stepped, { quantities: "size=3 [2, 1, 3]" });
    expect((await server.fails("debug_command", { command: "frame select 900" })).code).toBe("COMMAND_FAILED");

    const evaluated = await call("debug_evaluate", { expressions: ["forever()", "`help", "quantities[2]"] });
    expectLines(evaluated, [/^forever\(\) failed: /, /^`help failed: .*backtick/, /^quantities\[2\] = 3$/]);
    expect((await call("debug_command", { command: "expr forever()", timeout_ms: 1000 })).text).toContain("deadline");

    await server.ok("debug_breakpoints", { kind: "exception", at: ["std::runtime_error"] });
    const thrown = await call("debug_continue");
    const price = { function: "price", file: BASKET, line: lineOf(BASKET, "throw std") };
    expectShown(thrown, { ...price, locals: { code: /"pad"/ } });
    await server.ok("debug_breakpoints", { action: "clear" });
    const uncaught = await call("debug_continue");
    expectLines(uncaught, [/^Uncaught C\+\+ exception: no price for ink$/, /^std::runtime_error/]);
    expectShown(uncaught, { ...price, locals: { code: /"ink"/ } });
  });

  test("Rust: a panic stops in the user's frame with its message, and String and Vec are readable", async () => {
    const reply = await launch(STOCK);
    expectLines(reply, [/^index out of bounds: the len is 3 but the index is 7$/]);
    expectShown(reply, { function: "stock::take", file: STOCK, line: lineOf(STOCK, "stock[index]") });
    const frame = Number(/^#(\d+) stock::main /m.exec(reply.text)?.[1]);
    const locals = { customer: '"Corner Books"', stock: "size=3 [40, 25, 12]", label: '"pens"', spare: "Some(3)" };
    expectValues(await server.ok("debug_snapshot", { frame }), locals);
    expect(stateOf(await call("debug_continue"))).toBe("exited: 101");
  });

  test("a million items and a 5 MB string come in pages", async () => {
    const reply = await launch(BASKET, { args: ["large"], break_at: inBasket('"filled"') });
    expectValues(reply, { million: "size=1000000 [7, 7, 7, 7, 7, ...]", text: /^"x{20}/ });
    const array = variableOf(await call("debug_evaluate", { expressions: ["numbers"] }), "numbers");
    const last = async ({ ref }) => (await server.ok("debug_inspect", { ref, offset: 999_999 })).body;
    expect(await last(array)).toEqual(["[999999] = 42"]);
    expect(await last(variableOf(reply, "million"))).toEqual(["[999999] = 7"]);
    expect(reply.text.length).toBeLessThan(10_000);
  });

  test("100 MB of output leave its end readable", async () => {
    const reply = await launch(BASKET, { args: ["flood"] });
    expect(stateOf(reply)).toBe("exited: 0");
    expect(reply.text.length).toBeLessThan(10_240);
    const found = async () => (await server.ok("debug_output", { match: "flooded" })).body;
    await expect.poll(found, POLLING).toEqual(["stdout: flooded"]);
  });

  test("of two data breakpoints, the one that was hit is named; a saved dump opens; a killed adapter fails", async () => {
    const first = await launch(ADD.file, { break_at: [`order.c:${ADD.line}`] });
    await server.ok("debug_breakpoints", { action: "clear" });
    await server.ok("debug_breakpoints", { kind: "data", at: ["catalogue[2].stock", "catalogue[1].stock"] });
    expect(stateOf(await call("debug_continue"))).toBe("stopped: breakpoint 3");
    await server.ok("debug_breakpoints", { action: "clear" });
    await call("debug_continue");
    const path = join(folder, "it's saved.dmp");
    await call("debug_save_dump", { path });

    const [adapter] = childrenOf(server.pid, "lldb-dap");
    process.kill(adapter, "SIGKILL");
    await expect.poll(async () => (await server.ok("debug_sessions")).text, POLLING).toContain("failed");
    await server.ok("debug_close", { session: first.session });
    const opened = await call("debug_open_dump", { path, engine: "lldb-dap", program: await buildOrder() });
    expectShown(opened, orderAtCrash.frames[0]);
  });

  test("an argument that lldb-dap's launcher knows still reaches the program", async () => {
    const reply = await launch(BASKET, { args: ["--help"], break_at: inBasket("customer =") });
    expectValues(reply, { mode: '"--help"' });
  });

  test("a missing program or adapter is named, with the next step", async () => {
    const missing = { program: join(folder, "missing"), engine: "lldb-dap" };
    expect((await server.fails("debug_launch", missing)).code).toBe("FILE_NOT_FOUND");
    const without = await withAdapter(join(folder, "no-lldb-dap"));
    const reply = await without.fails("debug_launch", { program: await buildOrder() });
    expect([reply.code, reply.text]).toEqual(["ENGINE_MISSING", expect.stringContaining("apt install lldb-19")]);
  });

  test("no init file or script beside a core, or in the home folder, is run", async () => {
    const home = mkdtempSync(join(folder, "home-"));
    const [path, marker] = [join(home, "core"), join(home, "ran")];
    copyFileSync(await orderCore(), path);
    copyFileSync(await buildOrder(), join(home, "order"));
    for (const name of [".lldbinit", ".lldbinit-lldb-dap"]) writeFileSync(join(home, name), `shell touch ${marker}\n`);
    for (const name of ["order.py", "lldb.py"]) writeFileSync(join(home, name), `open("${marker}", "w")\n`);
    const own = await ownServer({ cwd: home, env: { ...NATIVE_SERVER.env, HOME: home } });
    expectLines(await own.ok("debug_open_dump", { path, program: home, ...PATIENT }), orderAtCrash.triage);
    expectLines(await own.ok("debug_command", { command: "script print(6 * 7)" }), [/^42$/]);
    expect(existsSync(marker)).toBe(false);
  });

  test.each(["closing", "a killed server"])("after %s, an attached process runs on unpatched", async (ending) => {
    const { pid, finish } = await waitingOrder();
    const own = await ownServer();
    expect(stateOf(await own.ok("debug_attach", { pid, ...PATIENT }))).toBe("stopped: attach");
    expect((await own.ok("debug_breakpoints", { at: ["sell"] })).text).not.toContain("not bound");
    if (ending === "closing") await own.ok("debug_close");
    else process.kill(own.pid, "SIGKILL");
    await expect.poll(() => status(pid), POLLING).toContain("TracerPid:\t0\n");
    expect(await finish()).toBe(0);
  });

  test("a killed server takes the adapter and a launched program with it", async () => {
    const own = await ownServer();
    await own.ok("debug_launch", { program: await buildOrder(), break_at: ["sell"], ...PATIENT });
    const pids = [...childrenOf(own.pid, "lldb-dap"), ...childrenOf(own.pid, "order")];
    expect(pids).toHaveLength(2);
    process.kill(own.pid, "SIGKILL");
    await expect.poll(() => pids.every(isGone), POLLING).toBe(true);
  });

  test("a noninvasive attach reads and computes, but calls nothing", async () => {
    const { pid, finish } = await waitingOrder();
    await call("debug_attach", { pid, noninvasive: true });
    const expressions = ["catalogue[1].price * 2", 'find_product("pen")'];
    expectLines(await call("debug_evaluate", { expressions }), [/ = 850$/, /^find_product.* failed: /]);
    await server.ok("debug_close");
    expect(await finish()).toBe(0);
  });

  test("a gdb-remote server is attached to by its address", async () => {
    const [lldbServer] = findPrograms("lldb-server");
    const stub = spawn(lldbServer, ["gdbserver", "--pipe", "3", "127.0.0.1:0", "--", await buildOrder()], {
      stdio: ["ignore", "ignore", "ignore", "pipe"],
    });
    onTestFinished(() => void stub.kill("SIGKILL"));
    const port = Number.parseInt(`${await once(stub.stdio[3], "data")}`, 10);
    const attached = await call("debug_attach", { endpoint: `127.0.0.1:${port}`, engine: "lldb-dap" });
    expect(stateOf(attached)).toBe("stopped: attach");
    expectLines(await call("debug_continue"), orderAtCrash.triage);
    await server.ok("debug_close", { target: "terminate" });
  });
});

test("lldb-dap 21 stops, steps, reads memory, and gives the triage of a crash and of a core", async () => {
  const own = await withAdapter(toolPath("lldb", "lldb-dap"));
  const program = await buildOrder();
  expectShown(await own.ok("debug_launch", { program, break_at: [`order.c:${ADD.line}`], ...PATIENT }), ADD);
  expectLines(await own.ok("debug_memory", { address: "order->items[0].code", size: 3 }), [/ 70 65 6e /]);
  expectValues(await own.ok("debug_command", { command: "next", ...PATIENT }), { sum: "300" });
  expect(stateOf(await own.ok("debug_step", { kind: "instruction", ...PATIENT }))).toBe("stopped: step");
  await own.ok("debug_breakpoints", { action: "clear" });
  expectLines(await own.ok("debug_continue", PATIENT), orderAtCrash.triage);
  await own.ok("debug_close");
  const core = await own.ok("debug_open_dump", { path: await orderCore(), ...PATIENT });
  expectLines(core, orderAtCrash.triage);
  expectShown(core, orderAtCrash.frames[0]);
});

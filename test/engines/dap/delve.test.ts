import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { isSystem } from "../../../src/engines/dap/adapters/delve/system.ts";
import {
  expectLines,
  expectShown,
  expectValues,
  locationOf,
  namesOf,
  onceOpen,
  outputOf,
  stateOf,
  variableOf,
} from "../../contract/replies.ts";
import { approve, startServer, type TestServer } from "../../support/client.ts";
import { buildGo, GO_ENV, GO_PROGRAMS, goCore, goLine, goServer, scratch } from "../../support/go.ts";
import { childrenOf, isRunning } from "../../support/processes.ts";
import { windowsServerCommand } from "../../support/windows-server.ts";

const PATIENT = { timeout_ms: 45_000 };
const POLLING = { timeout: 45_000, interval: 20 };
const program = buildGo("trouble");
const inMain = (text: string) => goLine("trouble/main.go", "main.main", text);
const inShadow = goLine("trouble/helpers.go", "main.shadow", "return count");
const beat = inMain('"beat"');

let server: TestServer;
beforeAll(async () => {
  server = await startServer({ ...goServer, elicit: approve });
});
afterEach(async () => {
  for (const row of (await server.ok("debug_sessions")).body)
    await server.ok("debug_close", { session: row.split(" ")[0] });
});
afterAll(() => server?.close());

const launch = (way: string, args = {}, on = server) =>
  on.ok("debug_launch", { program, args: [way], ...PATIENT, ...args });
const evaluate = (...expressions: string[]) => server.ok("debug_evaluate", { expressions });
const launchLarge = () => launch("large", { break_at: [locationOf(inShadow)] });
const delveOf = ({ pid }: TestServer) =>
  childrenOf(pid).find((child) => readlinkSync(`/proc/${child}/exe`).endsWith("/dlv"));
const childrenOfAllThreads = (pid: number) =>
  readdirSync("/proc")
    .filter((entry) => /^\d+$/.test(entry) && parentOf(entry) === pid)
    .map(Number);
function parentOf(pid: string) {
  try {
    return Number(/^PPid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
  } catch {
    return undefined;
  }
}

function launchConfig(settings) {
  const cwd = mkdtempSync(join(scratch, "project-"));
  mkdirSync(join(cwd, ".vscode"));
  const configurations = [{ name: "Go", type: "go", request: "launch", ...settings }];
  writeFileSync(join(cwd, ".vscode", "launch.json"), JSON.stringify({ configurations }));
  return { launch_config: "Go", cwd, ...PATIENT };
}

/** Starts a process whose program prints as long as it runs. */
async function startBeating(command: string, args: string[]) {
  const child = spawn(command, args, { env: { ...process.env, ...GO_ENV } });
  onTestFinished(() => void child.kill());
  let text = "";
  child.stdout.on("data", (chunk) => {
    text += chunk;
  });
  await once(child.stdout, "data");
  const expectBeating = () => {
    const before = text.split("\n").length;
    return expect.poll(() => text.split("\n").length, POLLING).toBeGreaterThan(before + 3);
  };
  return { pid: child.pid, text: () => text, expectBeating };
}

test("a file is built with its package, elsewhere, and exits with its own code", async () => {
  const reply = await launch("exit", { program: beat.file, env: { GREETING: "hello" } });
  expect(stateOf(reply)).toBe("exited: 7");
  await expect.poll(async () => outputOf(await server.ok("debug_output"), "stdout"), POLLING).toEqual(["plain hello"]);
  expect(readdirSync(join(GO_PROGRAMS, "trouble"))).toEqual(["helpers.go", "main.go"]);
});

test("a package's folder is built with launch.json's buildFlags", async () => {
  const buildFlags = ["-ldflags", "-X main.flavour=mint"];
  await server.ok("debug_launch", launchConfig({ program: join(GO_PROGRAMS, "trouble"), args: ["exit"], buildFlags }));
  await expect.poll(async () => outputOf(await server.ok("debug_output"), "stdout").join(), POLLING).toMatch(/^mint/);
});

test("mode test runs a package's tests", async () => {
  const line = goLine("cart/cart_test.go", "cart.TestSum", "t.Log");
  const config = launchConfig({ program: join(GO_PROGRAMS, "cart"), mode: "test" });
  expectValues(await server.ok("debug_launch", { ...config, break_at: [`${line.file}:${line.line}`] }), { sum: "5" });
  expect(stateOf(await server.ok("debug_continue", PATIENT))).toBe("exited: 0");
});

test("a failed build shows the compiler's words, and a missing program is named", async () => {
  const broken = join(mkdtempSync(join(scratch, "broken-")), "broken.go");
  writeFileSync(broken, "package main\n\nfunc main() { nonesuch() }\n");
  const reply = await server.fails("debug_launch", { program: broken, ...PATIENT });
  expect(reply.code).toBe("LAUNCH_FAILED");
  expectLines(reply, [/broken\.go:3:\d+: undefined: nonesuch/]);
  expect((await server.fails("debug_launch", { program: join(scratch, "absent.go") })).code).toBe("FILE_NOT_FOUND");
});

test("a missing Delve gives the command that installs it", async () => {
  const config = join(scratch, "config.json");
  writeFileSync(config, JSON.stringify({ adapters: { go: { path: join(scratch, "no-dlv") } } }));
  const lacking = await startServer({ ...goServer, flags: ["--config", config] });
  onTestFinished(() => lacking.close());
  expect((await lacking.fails("debug_launch", { program })).text).toMatch(
    /ENGINE_MISSING[\s\S]*go install \S+dlv@latest/,
  );
});

test.each([
  ["error", "panic(", /^panic: no "ink" left$/],
  ["deadlock", "<-never", /^fatal error: all goroutines are asleep - deadlock!$/],
])("%s stops in the user's frame with its message, live and in a core", async (way, text, message) => {
  const live = await launch(way);
  const core = await server.ok("debug_open_dump", { path: goCore(program, way), program, ...PATIENT });
  for (const reply of [live, core]) {
    expect(stateOf(reply), reply.text).toBe("stopped: exception");
    expectShown(reply, inMain(text));
    expectLines(reply, [message]);
  }
});

test("result slots are hidden, a write lands in its own frame, and calls work", async () => {
  expect(namesOf(await launchLarge())).toEqual(["size", "count"]);
  await server.ok("debug_write", { kind: "variable", frame: 1, target: "count", value: "count + 8" });
  expectValues(await evaluate("count", "shadow(4)"), { count: "6242881", "shadow(4)": "4" });
  await server.ok("debug_write", { kind: "variable", target: "flavour", value: '"lime"' });
  expectValues(await evaluate("flavour"), { flavour: '"lime"' });
  await server.ok("debug_continue", PATIENT);
  await expect.poll(async () => outputOf(await server.ok("debug_output"), "stdout"), POLLING).toEqual(["count 9"]);
});

test("a million items and a 5 MB string stay in budget, and any page can be read", async () => {
  await launchLarge();
  const reply = await server.ok("debug_snapshot", { frame: 1 });
  expect(reply.text.length).toBeLessThan(2500);
  const inspect = (name, args = {}) => server.ok("debug_inspect", { ref: variableOf(reply, name).ref, ...args });
  expect((await inspect("numbers", { offset: 999_999 })).body).toEqual(["[999999] = 42"]);
  expect((await inspect("moves")).body).toEqual([expect.stringMatching(/\{x: 1, y: 2\} = main.point \{x: 3, y: 4\}/)]);
});

test("100 MB of output ends within budget, with its last line", async () => {
  const reply = await launch("flood");
  expect(stateOf(reply)).toBe("exited: 0");
  expect(reply.text.length).toBeLessThanOrEqual(10_240);
  await expect
    .poll(async () => (await server.ok("debug_output", { match: "done" })).body, POLLING)
    .toContain("stdout: done");
});

test("an endless call ends at the deadline, and closing ends the program", async () => {
  await launchLarge();
  const [pid] = childrenOfAllThreads(delveOf(server));
  expect((await server.call("debug_evaluate", { expressions: ["spin()"], timeout_ms: 500 })).text).toMatch(/in time/);
  await server.ok("debug_close");
  await expect.poll(() => isRunning(pid), POLLING).toBe(false);
});

test("a killed Delve fails its session", async () => {
  await onceOpen(server, launch("serve", { timeout_ms: 0 }));
  const delve = delveOf(server);
  const [pid] = childrenOfAllThreads(delve);
  process.kill(delve, "SIGKILL");
  expect((await server.call("debug_wait", PATIENT)).text).toContain("the debug adapter died");
  await server.ok("debug_close");
  await expect.poll(() => isRunning(pid), POLLING).toBe(false);
});

async function attachAndBreak(on: TestServer, args) {
  const reply = await on.ok("debug_attach", { ...args, ...PATIENT });
  expect(stateOf(reply)).toBe("stopped: attach");
  expect(reply.text).toMatch(/main\.main main\.go:\d+/);
  await on.ok("debug_breakpoints", { at: [`${beat.file}:${beat.line}`] });
  expectShown(await on.ok("debug_continue", PATIENT), beat);
}

test("an attached process runs on after close, and after the server is killed, which ends a launched one", async () => {
  const { pid, expectBeating } = await startBeating(program, ["serve"]);
  await attachAndBreak(server, { pid });
  expect((await server.ok("debug_close")).text).toContain("runs on");
  await expectBeating();

  const doomed = await startServer(goServer);
  onTestFinished(() => doomed.close());
  await attachAndBreak(doomed, { pid });
  await onceOpen(doomed, launch("serve", { timeout_ms: 0 }, doomed));
  const started = childrenOf(doomed.pid).flatMap((child) => [child, ...childrenOfAllThreads(child)]);
  process.kill(doomed.pid, "SIGKILL");
  await expect.poll(() => started.filter(isRunning), POLLING).toEqual([]);
  await expectBeating();
});

test("observe mode reads an attached process and calls nothing in it", async () => {
  const { pid, expectBeating } = await startBeating(program, ["serve"]);
  const observer = await startServer({ ...goServer, flags: ["--mode", "observe"] });
  onTestFinished(() => observer.close());
  await observer.ok("debug_attach", { pid, ...PATIENT });
  expectValues(await observer.ok("debug_evaluate", { expressions: ["main.flavour"] }), { "main.flavour": '"plain"' });
  for (const call of ["main.shadow(1)", "call main.shadow(1)"])
    expect((await observer.fails("debug_evaluate", { expressions: [call] })).code).toBe("FORBIDDEN");
  await observer.ok("debug_close");
  await expectBeating();
});

test("a headless Delve is joined by address, and its program runs on after a close or a killed server", async () => {
  const flags = ["--headless", "--accept-multiclient", "--continue", "--listen=127.0.0.1:0"];
  const { pid, text, expectBeating } = await startBeating("dlv", ["exec", ...flags, program, "--", "serve"]);
  await expectBeating();
  const [debuggee] = childrenOfAllThreads(pid).filter((child) => readlinkSync(`/proc/${child}/exe`) === program);
  onTestFinished(() => void (isRunning(debuggee) && process.kill(debuggee, "SIGKILL")));
  const [, endpoint] = /listening at: (\S+)/.exec(text());
  await attachAndBreak(server, { engine: "delve", endpoint });
  expect((await server.ok("debug_close")).text).toContain("runs on");
  await expectBeating();

  // Windows has its own way to hand a socket to the detach proxy.
  const windows = await startServer({ command: windowsServerCommand() });
  onTestFinished(() => windows.close());
  expect(stateOf(await windows.ok("debug_attach", { engine: "delve", endpoint, ...PATIENT }))).toBe("stopped: attach");
  expect((await windows.ok("debug_close")).text).toContain("runs on");
  await expectBeating();

  const doomed = await startServer(goServer);
  onTestFinished(() => doomed.close());
  await attachAndBreak(doomed, { engine: "delve", endpoint });
  const started = childrenOf(doomed.pid);
  process.kill(doomed.pid, "SIGKILL");
  await expect.poll(() => started.filter(isRunning), POLLING).toEqual([]);
  await expectBeating();
});

test.each([
  ["runtime.gopark", "/usr/lib/go-1.19/src/runtime/proc.go", true],
  ["http.Serve", "C:\\Program Files\\Go\\src\\net\\http\\server.go", true],
  ["fmt.Println", "fmt/print.go", true],
  ["chi.Mux", "/home/a/go/pkg/mod/example.test/chi@v5.0.0/mux.go", true],
  ["main.main", "/home/a/src/net/main.go", false],
  ["main.main", "/home/a/go/src/image/main.go", false],
  ["log.Write", "/home/a/shop/log/log.go", false],
])("%s in %s is system code: %s", (name, file, expected) => {
  expect(isSystem({ function: name, source: { file, line: 1 } })).toBe(expected);
});

// What becomes of a live process when its session, or the whole server, ends.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { stateOf } from "../../contract/replies.ts";
import { approve, fixture, startServer } from "../../support/client.ts";
import { temporaryFolder } from "../../support/dump-files.ts";
import { childrenOf, isRunning } from "../../support/processes.ts";
import { buildProgram } from "../../support/programs.ts";
import { windowsPath } from "../../support/windows-server.ts";
import { buildLive, PATIENT, startOutside } from "./live-program.ts";

// A Linux process may have the same id.
const UNDER_WINE = { engine: "dbgeng" };

const { fresh } = temporaryFolder();

async function ownServer(flags = []) {
  const server = await startServer({ elicit: approve, flags });
  onTestFinished(() => server.close());
  return server;
}

const LEAVING = {
  close: (server) => server.ok("debug_close"),
  "the end of input": (server) => server.client.close(),
  "a killed server": (server) => process.kill(server.pid, "SIGKILL"),
};

function processesWith(word) {
  const commandLine = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return "";
    }
  };
  return readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && commandLine(pid).includes(word));
}

test.each(Object.keys(LEAVING))("after %s, a launched program and its child are gone", async (way) => {
  const server = await ownServer();
  const mark = crypto.randomUUID();
  await server.ok("debug_launch", { program: (await buildLive()).path, args: ["parent", mark], timeout_ms: 0 });
  await vi.waitUntil(() => processesWith(mark).length === 2, 60_000);
  await LEAVING[way](server);
  await expect.poll(() => processesWith(mark), { timeout: 60_000 }).toEqual([]);
});

test.each([
  ["close", "stopped", "x64"],
  ["close", "running", "x86"],
  ["the end of input", "running", "x64"],
  ["a killed server", "stopped", "x86"],
  ["a killed server", "running", "x64"],
])("after %s while %s, an attached %s process runs on, unpatched", async (way, state, arch) => {
  const [server, program] = [await ownServer(), await startOutside((await buildLive(arch)).path)];
  const reply = await server.ok("debug_attach", { ...UNDER_WINE, pid: program.pid });
  expect(reply.text).toMatch(new RegExp(`stopped: attach[^]*${arch} process live\\.exe[^]*beat live\\.c`));
  await server.ok("debug_breakpoints", { at: ["tick"], condition: `worker == ${state === "stopped" ? 2 : 9}` });
  const after = await server.ok("debug_continue", state === "stopped" ? PATIENT : { timeout_ms: 300 });
  expect(stateOf(after), after.text).toMatch(state);
  expect(after.text).not.toContain("failed");
  await LEAVING[way](server);
  await program.expectRunsOn();
});

test.each(["churn", "chatter"])("a process that keeps the engine busy is paused and detached: %s", async (scenario) => {
  const server = await ownServer();
  const program = await startOutside((await buildLive()).path, scenario);
  await server.ok("debug_attach", { ...UNDER_WINE, pid: program.pid, ...PATIENT });
  expect(stateOf(await server.ok("debug_continue", { timeout_ms: 100 }))).toBe("running");
  await server.ok("debug_breakpoints", { at: ["tick"] });
  expect(stateOf(await server.ok("debug_wait", { timeout_ms: 100 }))).toBe("running");
  expect(stateOf(await server.ok("debug_pause", PATIENT))).toBe("stopped: pause");
  await server.ok("debug_continue", { timeout_ms: 100 });
  expect((await server.ok("debug_close")).text).toContain("runs on");
  await program.expectRunsOn();
});

test("threads that end during the attach do not keep the process from running", async () => {
  const server = await ownServer();
  const program = await startOutside((await buildLive()).path, "culled");
  const attached = await server.ok("debug_attach", { ...UNDER_WINE, pid: program.pid, ...PATIENT });
  expect(attached.text).toMatch(/stopped: attach.*beat live\.c/s);
  expect(stateOf(await server.ok("debug_continue", { timeout_ms: 100 }))).toBe("running");
  await program.expectRunsOn();
  expect((await server.ok("debug_close")).text).toContain("runs on");
  await program.expectRunsOn();
});

test("a noninvasive attach reads, cannot run, and detaches", async () => {
  const server = await ownServer();
  const program = await startOutside((await buildLive()).path);
  expect((await server.ok("debug_attach", { ...UNDER_WINE, pid: program.pid, noninvasive: true })).text).toMatch(
    /beat live\.c/,
  );
  expect((await server.ok("debug_evaluate", { expressions: ["ticks >= 0"] })).body).toEqual(["ticks >= 0 = true"]);
  expect((await server.fails("debug_continue")).code).toBe("UNSUPPORTED");
  await server.ok("debug_close");
  await program.expectRunsOn();
});

test("a process can be left suspended, or ended", async () => {
  const server = await ownServer();
  const [held, ended] = [await startOutside((await buildLive()).path), await startOutside((await buildLive()).path)];
  await server.ok("debug_attach", { ...UNDER_WINE, pid: held.pid });
  expect((await server.ok("debug_close", { target: "suspend" })).text).toContain("suspended");
  const beats = held.beats().length;
  await ended.expectRunsOn();
  await delay(200);
  expect([held.beats().length, held.hasEnded()]).toEqual([beats, false]);
  await server.ok("debug_attach", { ...UNDER_WINE, pid: ended.pid });
  await server.ok("debug_close", { target: "terminate" });
  await vi.waitUntil(ended.hasEnded, 60_000);
});

test("a dead pid, denied access and a second debugger each say so", async () => {
  const server = await ownServer();
  const refusal = async (pid) => (await server.fails("debug_attach", { ...UNDER_WINE, pid })).head;
  // Windows' ids are multiples of four, and Wine's are small.
  expect(await refusal(0x7ffffff0)).toMatch(/ATTACH_FAILED.*no such process/);
  expect(await refusal((await startOutside((await buildLive()).path, "private")).pid)).toMatch(/access is denied/);
  const program = await startOutside((await buildLive()).path);
  await server.ok("debug_attach", { ...UNDER_WINE, pid: program.pid });
  expect(await refusal(program.pid)).toMatch(/another debugger/);
  await server.ok("debug_close");
  await program.expectRunsOn();
});

test("a program that is exiting as it is released is no failure", async () => {
  const [log, signal] = [join(fresh(), "log"), join(fresh(), "signal")];
  const server = await ownServer(["--on-close", "resume", "--log-file", log]);
  const { path } = await buildProgram({ sources: [fixture("windows/calls.c")] });
  const args = ["until", windowsPath(signal)];
  await server.ok("debug_launch", { program: path, args, break_at: ["main"], ...PATIENT });
  await server.ok("debug_continue", { timeout_ms: 0 });
  const hosts = childrenOf(server.pid);
  // The exit's event now waits for an answer that never comes.
  process.kill(server.pid, "SIGSTOP");
  try {
    writeFileSync(signal, "");
    await vi.waitUntil(() => !existsSync(signal), 60_000);
    await delay(500);
  } finally {
    process.kill(server.pid, "SIGKILL");
  }
  await vi.waitUntil(() => !hosts.some(isRunning), 60_000);
  expect(readFileSync(log, "utf8")).toMatch(/host: Started/);
  expect(readFileSync(log, "utf8")).not.toContain("not released");
});

// What becomes of a live process when its session, or the whole server, ends.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { stateOf } from "../contract/replies.ts";
import { approve, startServer } from "../support/client.ts";
import { buildLive, PATIENT, startOutside } from "./live-program.ts";

// A Linux process may have the same id.
const UNDER_WINE = { engine: "dbgeng" };

let shared;
beforeAll(async () => {
  shared = await startServer({ elicit: approve });
});
afterAll(() => shared.close());

async function ownServer(flags = []) {
  const server = await startServer({ flags });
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
  expect(stateOf(after)).toMatch(state);
  await LEAVING[way](server);
  await program.expectRunsOn();
});

test.each(["churn", "chatter"])("a process that keeps the engine busy is paused and let go: %s", async (scenario) => {
  const program = await startOutside((await buildLive()).path, scenario);
  await shared.ok("debug_attach", { ...UNDER_WINE, pid: program.pid, ...PATIENT });
  expect(stateOf(await shared.ok("debug_continue", { timeout_ms: 100 }))).toBe("running");
  await shared.ok("debug_breakpoints", { at: ["tick"] });
  expect(stateOf(await shared.ok("debug_wait", { timeout_ms: 100 }))).toBe("running");
  expect(stateOf(await shared.ok("debug_pause", PATIENT))).toBe("stopped: pause");
  await shared.ok("debug_continue", { timeout_ms: 100 });
  expect((await shared.ok("debug_close")).text).toContain("runs on");
  await program.expectRunsOn();
});

test("a noninvasive attach reads, cannot run, and lets go", async () => {
  const program = await startOutside((await buildLive()).path);
  expect((await shared.ok("debug_attach", { ...UNDER_WINE, pid: program.pid, noninvasive: true })).text).toMatch(
    /beat live\.c/,
  );
  expect((await shared.ok("debug_evaluate", { expressions: ["ticks >= 0"] })).body).toEqual(["ticks >= 0 = true"]);
  expect((await shared.fails("debug_continue")).code).toBe("UNSUPPORTED");
  await shared.ok("debug_close");
  await program.expectRunsOn();
});

test("a process can be left suspended, or ended", async () => {
  const [held, ended] = [await startOutside((await buildLive()).path), await startOutside((await buildLive()).path)];
  await shared.ok("debug_attach", { ...UNDER_WINE, pid: held.pid });
  expect((await shared.ok("debug_close", { target: "suspend" })).text).toContain("suspended");
  const beats = held.beats().length;
  await ended.expectRunsOn();
  await delay(200);
  expect([held.beats().length, held.hasEnded()]).toEqual([beats, false]);
  await shared.ok("debug_attach", { ...UNDER_WINE, pid: ended.pid });
  await shared.ok("debug_close", { target: "terminate" });
  await vi.waitUntil(ended.hasEnded, 60_000);
});

test("a dead pid, denied access and a second debugger each say so", async () => {
  const refusal = async (pid) => (await shared.fails("debug_attach", { ...UNDER_WINE, pid })).head;
  // Windows' ids are multiples of four, and Wine's are small.
  expect(await refusal(0x7ffffff0)).toMatch(/ATTACH_FAILED.*no such process/);
  expect(await refusal((await startOutside((await buildLive()).path, "private")).pid)).toMatch(/access is denied/);
  const program = await startOutside((await buildLive()).path);
  await shared.ok("debug_attach", { ...UNDER_WINE, pid: program.pid });
  expect(await refusal(program.pid)).toMatch(/another debugger/);
  await shared.ok("debug_close");
  await program.expectRunsOn();
});

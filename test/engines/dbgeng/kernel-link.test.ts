// What becomes of a kernel and its session when the link, the server or the machine comes and goes.
import { createSocket } from "node:dgram";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hex } from "../../../src/base/numbers.ts";
import { bytesOf, expectLines, framesOf, onceOpen, stateOf } from "../../contract/replies.ts";
import { approve, startServer } from "../../support/client.ts";
import { ORDER_SOURCE } from "../../support/programs.ts";
import { UNIX_LINKS } from "../../support/unix-links.ts";
import { buildImages } from "./simulated-kernel/images.ts";
import { SimulatedKernel } from "./simulated-kernel/kernel.ts";
import { BUGCHECK_TRIAGE, overTcp, symbolFlags } from "./simulated-kernel/links.ts";
import { APP } from "./simulated-kernel/machine.ts";

const PATIENT = { timeout_ms: 45_000 };
const POLLING = { timeout: 45_000, interval: 20 };
const images = await buildImages();
const [nt, driver] = images;

async function serve(flags: string[] = [], env = {}) {
  const roots = [dirname(ORDER_SOURCE)];
  const server = await startServer({ elicit: approve, roots, env, flags: [...symbolFlags(images), ...flags] });
  onTestFinished(() => server.close());
  return server;
}

async function boot() {
  const kernel = await new SimulatedKernel(images).listen();
  onTestFinished(() => kernel.unplug());
  return { kernel, endpoint: overTcp(kernel).connection };
}

function scratchFile(name: string): string {
  const folder = mkdtempSync(join(tmpdir(), "ringside-kernel-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return join(folder, name);
}

test("a kernel is awaited, loads a driver, crashes, is saved, and is left halted or resumed", async () => {
  const { kernel, endpoint } = await boot();
  kernel.unplug();
  kernel.machine.list([nt]);
  const server = await serve();
  expect(stateOf(await onceOpen(server, server.ok("debug_attach", { endpoint, timeout_ms: 0 })))).toBe("waiting");
  expect((await server.fails("debug_command", { command: "lm" })).code).toBe("NOT_STOPPED");
  await kernel.listen();
  expect(stateOf(await server.ok("debug_wait", PATIENT))).toBe("stopped: attach");
  const address = String(kernel.machine.memory.translate(nt.base));
  expectLines(await server.ok("debug_memory", { address, size: 2, physical: true }), [/ 4d 5a /]);

  expectLines(await server.ok("debug_breakpoints", { at: ["total"] }), [/not bound/]);
  await server.ok("debug_continue", { timeout_ms: 0 });
  await expect.poll(() => kernel.halted, POLLING).toBe(false);
  kernel.machine.list([nt, driver]);
  kernel.beforeResume = () => kernel.machine.startDriver();
  kernel.announce(driver);
  expect(stateOf(await server.ok("debug_wait", PATIENT))).toBe("stopped: exception");
  expect(stateOf(await server.ok("debug_continue", PATIENT))).toBe("stopped: breakpoint 1");
  // Reading another processor switches the kernel to it, and the step must still be the first one's.
  expectLines(await server.ok("debug_snapshot", { thread: 1 }), [/keep_shop_open/]);
  expect(framesOf((await server.ok("debug_step", PATIENT)).body)[0]).toMatch(/^total /);
  await server.ok("debug_snapshot", { thread: 1 });
  expectLines(await server.ok("debug_continue", PATIENT), BUGCHECK_TRIAGE);

  const path = scratchFile("kernel.dmp");
  await server.ok("debug_save_dump", { path, ...PATIENT });
  expect((await server.ok("debug_close", { target: "suspend" })).text).toContain("left halted");
  expect(kernel.halted).toBe(true);
  expect(stateOf(await server.ok("debug_attach", { endpoint, noninvasive: true, ...PATIENT }))).toBe(
    "stopped: bugcheck",
  );
  expect((await server.fails("debug_continue")).code).toBe("UNSUPPORTED");
  expect((await server.ok("debug_close")).text).toContain("The kernel was resumed");
  expect(kernel.halted).toBe(false);

  const dump = await server.ok("debug_open_dump", { path, ...PATIENT });
  expectLines(dump, BUGCHECK_TRIAGE);
  expect(framesOf(dump.body)[0]).toMatch(/^sell /);
});

test("a kernel that is absent or never answers can be closed", async () => {
  const [absent, silent] = [await boot(), await boot()];
  absent.kernel.unplug();
  silent.kernel.fallSilent();
  const server = await serve();
  const attempts = [absent, silent].map(async ({ endpoint }) => {
    const attached = await onceOpen(server, server.ok("debug_attach", { endpoint, timeout_ms: 300 }));
    expect(stateOf(attached)).toBe("waiting");
    expect((await server.ok("debug_close", { session: attached.session })).text).toContain("No kernel had answered");
  });
  await Promise.all(attempts);
});

test("with reconnect, a running kernel outlives a break in its link", async () => {
  const { kernel, endpoint } = await boot();
  const server = await serve();
  await server.ok("debug_attach", { endpoint: `${endpoint},reconnect`, ...PATIENT });
  await server.ok("debug_continue", { timeout_ms: 0 });
  await expect.poll(() => kernel.halted, POLLING).toBe(false);
  kernel.unplug();
  await kernel.listen();
  expect(stateOf(await server.ok("debug_pause", PATIENT))).toBe("stopped: pause");
});

test("a killed server's running kernel loses its breakpoints and runs on", async () => {
  const { kernel, endpoint } = await boot();
  const server = await serve(["--kernel", endpoint]);
  await server.ok("debug_attach", PATIENT);
  await server.ok("debug_breakpoints", { at: ["sell"] });
  await server.ok("debug_continue", { timeout_ms: 0 });
  const seen = () => ({ halted: kernel.halted, planted: kernel.planted.size });
  await expect.poll(seen, POLLING).toEqual({ halted: false, planted: 1 });
  process.kill(server.pid, "SIGKILL");
  await expect.poll(seen, POLLING).toEqual({ halted: false, planted: 0 });
});

test("a halted kernel is resumed when the client goes", async () => {
  const { kernel, endpoint } = await boot();
  const server = await serve();
  await server.ok("debug_attach", { endpoint, ...PATIENT });
  expect(kernel.halted).toBe(true);
  await server.client.close();
  await expect.poll(() => kernel.halted, POLLING).toBe(false);
});

test.each([
  ["ends", (kernel: SimulatedKernel) => kernel.unplug(), /link to the kernel was lost/, /was not resumed/],
  ["falls silent", (kernel: SimulatedKernel) => kernel.fallSilent(), /link to the kernel was lost/, /was not resumed/],
  ["brings a restart", (kernel: SimulatedKernel) => kernel.announce(nt), /restarted/, /was resumed/],
])("a link that %s fails the session", async (how, cut, cause, outcome) => {
  const { kernel, endpoint } = await boot();
  const silent = how === "falls silent";
  const server = await serve([], silent ? { RINGSIDE_KERNEL_PATIENCE: "3" } : {});
  await server.ok("debug_attach", { endpoint, ...PATIENT });
  await server.ok("debug_continue", { timeout_ms: 0 });
  await expect.poll(() => kernel.halted, POLLING).toBe(false);
  cut(kernel);
  const reply = await server.call(silent ? "debug_pause" : "debug_wait", PATIENT);
  expect(reply.head).toContain("failed");
  expect(reply.text).toMatch(cause);
  expect((await server.fails("debug_step")).code).toBe("HOST_DIED");
  expect((await server.ok("debug_close")).text).toMatch(outcome);
});

test("a relayed link that falls silent is given up before the patience has run out", async () => {
  const { kernel, endpoint } = await boot();
  const server = await serve([], { RINGSIDE_KERNEL_PATIENCE: "12" });
  await server.ok("debug_attach", { endpoint, ...PATIENT });
  await server.ok("debug_continue", { timeout_ms: 0 });
  await expect.poll(() => kernel.halted, POLLING).toBe(false);
  kernel.fallSilent();
  expect((await server.call("debug_pause", { timeout_ms: 11_500 })).head).toContain("failed");
});

test.each(["pty", "socket"])(
  "a kernel on a %s is awaited, debugged and released, and its loss is noticed",
  async (kind) => {
    const { kernel } = await boot();
    let plug = () => {};
    const plugged = new Promise<void>((resolve) => {
      plug = resolve;
    });
    const link = await UNIX_LINKS[kind](async (end) => {
      await plugged;
      const machine = connect(kernel.port, "127.0.0.1")
        .setNoDelay()
        .on("error", () => {});
      end.pipe(machine).pipe(end);
    });
    onTestFinished(link.cut);
    const server = await serve(["--kernel", link.path]);
    expect((await onceOpen(server, server.ok("debug_attach", { timeout_ms: 0 }))).text).toMatch(
      /^s1 waiting[\s\S]*`bcdedit \/dbgsettings serial debugport:1 baudrate:115200`/,
    );
    plug();
    expect(stateOf(await server.ok("debug_wait", PATIENT))).toBe("stopped: attach");
    const every = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    await server.ok("debug_write", {
      kind: "memory",
      target: hex(APP.base),
      pid: APP.pid,
      value: every.toString("hex"),
    });
    const written = { address: hex(APP.base), pid: APP.pid, size: 256 };
    expect(bytesOf(await server.ok("debug_memory", written))).toEqual(every);
    await server.ok("debug_close");
    await expect.poll(() => kernel.halted, POLLING).toBe(false);

    expect(stateOf(await server.ok("debug_attach", PATIENT))).toBe("stopped: attach");
    link.cut();
    await expect.poll(async () => (await server.ok("debug_sessions")).text, POLLING).toContain("failed");
  },
);

test("a KDNET key reaches no result or log", async () => {
  const probe = createSocket("udp4");
  await new Promise<void>((bound) => probe.bind(0, "127.0.0.1", bound));
  const { port } = probe.address();
  probe.close();
  const parts = ["1kq7w3zr9x", "2m8vj4tb6y", "3hd5nc0ps7", "4gf2ue1la8"];
  const kernel = `net:port=${port},key=${parts.join(".")},target=127.0.0.1`;
  const config = scratchFile("config.json");
  const profiles = { vm: { kernel }, bad: { kernel: `net:port=${port},key=${parts.slice(1).join(".")}` } };
  writeFileSync(config, JSON.stringify({ profiles }));
  const server = await serve(["--config", config, "--verbose"]);
  const replies = [
    // Under Wine the engine cannot set up its socket, and this is a refusal with the engine's text.
    await onceOpen(server, server.call("debug_attach", { profile: "vm", timeout_ms: 300 })),
    await server.ok("debug_sessions"),
    await server.call("debug_output"),
    await server.call("debug_close"),
    await server.fails("debug_attach", { profile: "bad" }),
    await server.fails("debug_attach", { endpoint: kernel }),
  ];
  expect(replies[0].text).toContain(`KDNET port ${port}`);
  expect(replies[4].text).toContain("malformed key");
  const written = JSON.stringify([replies, server.stderr(), server.audit()]);
  expect(parts.filter((part) => written.includes(part))).toEqual([]);
});

test.skipIf(process.platform === "win32")("under Wine, the local kernel's refusal says what it needs", async () => {
  const server = await serve(["--kernel", "local"]);
  const { code, text } = await server.fails("debug_attach", PATIENT);
  expect([code, text]).toEqual(["ATTACH_FAILED", expect.stringContaining("bcdedit")]);
});

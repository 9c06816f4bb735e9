// What goes wrong, and what becomes of the machine then. Against the stand-in, under Wine.
import { execFile } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { onceOpen } from "../../contract/replies.ts";
import { BUNDLE, serverEnvironment } from "../../support/client.ts";
import { childrenOf, isRunning } from "../../support/processes.ts";
import { hex, LOCAL, NETWORK, PIPE, release, SERIAL, startMachine, type TestMachine, until } from "./machine.ts";
import { buildStandIn, MACHINE } from "./stand-in.ts";

async function using(machine: Promise<TestMachine>, work: (vm: TestMachine) => Promise<unknown>) {
  const vm = await machine;
  await work(vm).finally(vm.close);
}

const cli = (args: string[], env = {}) =>
  promisify(execFile)(process.execPath, [BUNDLE, ...args], { env: serverEnvironment(env) }).then(
    ({ stdout }) => ({ code: 0, stdout, stderr: "" }),
    (failure) => failure,
  );

describe.concurrent("HyperDbg", () => {
  // These wait for a watchdog, so they start first.
  test("a read that hangs meets the watchdog, and the machine is still released", () =>
    using(startMachine(PIPE, { hang: `read_memory ${MACHINE.pool.toString(16)}` }), async (vm) => {
      await vm.attach();
      expect((await vm.fails("debug_memory", { address: hex(MACHINE.pool) })).code).toBe("TIMEOUT");
      expect((await vm.fails("debug_memory", { address: "demo!Counter" })).text).toContain("still hangs");
      expect(await vm.values("@rax")).toEqual(["@rax = 1"]);
      await vm.ok("debug_close");
      expect(vm.state()).toBe("released");
    }));

  test("so does one on connecting, and the machine can still be stepped", () =>
    using(startMachine(PIPE, { hang: "read_memory" }), async (vm) => {
      expect((await vm.attach()).head).toBe("s1 stopped: attach");
      expect((await vm.ok("debug_step", { kind: "instruction" })).head).toBe("s1 stopped: step");
      await vm.ok("debug_close");
      expect(vm.state()).toBe("released");
    }));

  test("a machine that will not halt is not closed, and may be frozen", () =>
    using(startMachine(PIPE, { faults: ["deaf"] }), async (vm) => {
      await vm.attach();
      await vm.ok("debug_continue", { timeout_ms: 0 });
      await until(() => expect(vm.state()).toBe("running"));
      expect((await vm.ok("debug_close")).text).toMatch(/did not halt.*may be frozen.*\.debug prepare/);
      expect(vm.state()).toBe("running");
    }));

  test("a network link that drops in a command ends the session", () =>
    using(startMachine(NETWORK, { drop: "run_command db 0x1000" }), async (vm) => {
      await vm.attach();
      expect((await vm.fails("debug_memory", { address: "0x1000" })).text).toMatch(/link.*lost[\s\S]*unload vmm/);
    }));

  test.for([
    [["--remote-com", "com5"], "com1 to com4"],
    [["--remote-com", "com1", "--baudrate", "99999999999999999999"], "115200"],
    [["--baudrate", "9600"], "needs --remote-com"],
    [["--remote-net", "127.0.0.99999999999"], "IPv4 address"],
    [["--remote-net", "127.0.0.1:65536"], "1 to 65535"],
    [["--remote-pipe", "a\\b"], "on this machine"],
    [[...SERIAL, ...PIPE], "only one"],
  ] as const)("the flags %j are refused", async ([flags, words]) => {
    expect(await cli([...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  });

  test("a missing driver or library is named", () =>
    using(startMachine(LOCAL), async (vm) => {
      for (const file of ["hyperkd.sys", "libhyperdbg.dll"]) {
        rmSync(join(vm.folder, file));
        expect((await vm.fails("debug_attach")).head).toMatch(new RegExp(`ENGINE_MISSING.*${file}`));
      }
    }));

  test.for([
    [{ missingDependency: true }, "script-engine.dll"],
    [{ without: "show_memory_linked_list" }, "hyperdbg_u_show_memory_linked_list"],
  ] as const)("a library built with %j is refused", ([options, words]) =>
    using(startMachine(SERIAL, {}, buildStandIn(options)), async (vm) => {
      expect((await vm.fails("debug_attach")).text).toContain(words);
    }),
  );

  test.for([
    ["no-rights", LOCAL, "administrator rights"],
    ["no-vtx", LOCAL, "no Intel VT-x"],
    ["unsigned", LOCAL, "driver could not be installed"],
    ["vmm-fails", LOCAL, "hypervisor did not load"],
    ["no-peer", PIPE, "Start the virtual machine"],
    ["no-peer", NETWORK, ".listen"],
    ["peer-closes", SERIAL, "could not connect"],
  ] as const)("%s with %j is explained, and no driver stays", ([fault, mode, words]) =>
    using(startMachine([...mode], { faults: [fault] }), async (vm) => {
      expect((await vm.call("debug_attach", { timeout_ms: 45_000 })).text).toContain(words);
      expect(vm.journal().findLast((line) => line.startsWith("driver ")) ?? "driver uninstalled").toBe(
        "driver uninstalled",
      );
    }),
  );

  test("a debuggee that is not there yet is awaited, and close works", () =>
    using(startMachine(SERIAL, { faults: ["silent"] }), async (vm) => {
      expect((await onceOpen(vm, vm.attach({ timeout_ms: 0 }))).head).toBe("s1 waiting");
      const [host] = childrenOf(vm.pid);
      expect((await vm.ok("debug_close")).text).toContain("No machine had connected");
      expect(isRunning(host)).toBe(false);
    }));

  test("a session that is still opening can be closed, and leaves no host", ({ onTestFinished }) => {
    const log = join(tmpdir(), `ringside-${crypto.randomUUID()}.log`);
    onTestFinished(() => rmSync(log, { force: true }));
    return using(startMachine([...SERIAL, "--log-file", log], { hang: "run_command" }), async (vm) => {
      expect((await vm.attach({ timeout_ms: 0 })).text).toMatch(/^s1 waiting.*still being opened/s);
      await until(() => expect(vm.journal().join("\n")).toContain("run_command"));
      const [host] = childrenOf(vm.pid);
      expect((await vm.ok("debug_close")).text).toContain("The target had not opened");
      expect(isRunning(host)).toBe(false);
      // The close ended the load, and did not wait for the watchdog to.
      expect(readFileSync(log, "utf8")).toContain("A target did not open: CANCELLED");
    });
  });

  test.for(["crash", "drop"])("a %s costs the session, and says how to recover", (fault) =>
    using(startMachine(SERIAL, { [fault]: "continue_debuggee" }), async (vm) => {
      await vm.attach();
      expect((await vm.call("debug_continue")).text).toMatch(/^s1 failed.*may be frozen/s);
      expect((await vm.ok("debug_close")).text).toContain("may be frozen");
    }),
  );

  test.for(["EOF", "SIGKILL"])("on %s a running machine is halted and released", (ending) =>
    using(startMachine(SERIAL), async (vm) => {
      await vm.attach();
      await vm.ok("debug_continue", { timeout_ms: 0 });
      const [host] = childrenOf(vm.pid);
      if (ending === "EOF") await vm.client.close();
      else process.kill(vm.pid, "SIGKILL");
      await until(() => expect(isRunning(host)).toBe(false));
      expect(vm.state()).toBe("released");
    }),
  );

  test("a noninvasive session never lets the machine run, and suspend leaves it halted", () =>
    using(startMachine(SERIAL), async (vm) => {
      await vm.attach({ noninvasive: true });
      expect((await vm.fails("debug_continue")).text).toContain("A noninvasive session only reads");
      expect((await vm.fails("debug_command", { command: "lm" })).code).toBe("UNSUPPORTED");
      expect((await vm.ok("debug_close", { target: "suspend" })).text).toContain("left halted");
      const sinceHalt = vm.journal().slice(vm.journal().indexOf("machine halted"));
      expect(sinceHalt.filter((line) => line.startsWith("machine "))).toEqual(["machine halted"]);
    }));

  test.for([
    [{}, 0, /continue and break in \.\.\. ok: pause.*\nrelease \.\.\. ok/],
    [{ crash: "eval_expression" }, 1, /evaluate \.\.\. FAILED[\s\S]*release \.\.\. FAILED/],
  ] as const)("doctor hyperdbg reports each step, given %j", async ([switches, code, report]) => {
    const { flags, env, remove } = await release(SERIAL, switches);
    const result = await cli(["doctor", "hyperdbg", ...flags], env).finally(remove);
    expect([result.code, result.stdout]).toEqual([code, expect.stringMatching(report)]);
  });
});

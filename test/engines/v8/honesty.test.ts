// What V8 cannot do is refused with the program alive, and what was not seen is not said.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { approve, startServer } from "../../support/client.ts";
import { isRunning } from "../../support/processes.ts";
import { NODES } from "./nodes.ts";

const PATIENT = { timeout_ms: 45_000 };
const folder = mkdtempSync(join(tmpdir(), "ringside-honesty-"));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

function written(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

describe.each(NODES)("$name", ({ name, server: options }) => {
  const node = options.command?.[0] ?? process.execPath;
  async function serve() {
    const server = await startServer({ elicit: approve, ...options });
    onTestFinished(() => server.close());
    return server;
  }
  const restart = (server) => server.call("debug_step", { kind: "restart_frame", ...PATIENT });
  const BOOM = "function f(o) {\n  return o.x.y;\n}\nf({});\n";

  test.each([
    ["an uncaught exception", "boom.cjs", BOOM, undefined, 1],
    ["an uncaught exception in a module", "boom.mjs", BOOM, undefined, 1],
    ["a rejection", "rejects.cjs", "function f() {\n  Promise.reject(new Error());\n}\nf();", undefined, 1],
    ["a caught exception", "caught.cjs", `try { ${BOOM} } catch {}`, { kind: "exception", at: ["caught"] }, 0],
    ["the load of a module", "loads.mjs", 'await import("./quiet.mjs");', { kind: "load", at: ["quiet.mjs"] }, 0],
    ["a module's top level", "top.mjs", "await 0;\nconsole.log(1);", { at: ["top.mjs:2"] }, 0],
    ["an async function", "waits.cjs", "(async () => { await 0;\nconsole.log(1); })();", { at: ["waits.cjs:2"] }, 0],
  ])("restart_frame at %s is refused, and the program goes on", async (_, file, text, breakpoint, code) => {
    const server = await serve();
    written("quiet.mjs", "console.log(1);");
    await server.ok("debug_launch", { program: written(file, text), stop_on_entry: !!breakpoint, ...PATIENT });
    if (breakpoint) {
      await server.ok("debug_breakpoints", breakpoint);
      expect((await server.ok("debug_continue", PATIENT)).head).toContain("stopped");
    }
    expect((await restart(server)).text).toMatch(/UNSUPPORTED: [\s\S]*V8 cannot start this frame again/);
    await server.ok("debug_breakpoints", { action: "clear" });
    expect((await server.ok("debug_continue", PATIENT)).head).toBe(`s1 exited: ${code}`);
  });

  test("so it is at a test's failure", async () => {
    const server = await serve();
    written("sum.test.cjs", 'require("node:test")("sum", () => {\n  require("node:assert").equal(1 + 1, 3);\n});');
    const command = `${node} --test sum.test.cjs`;
    expect((await server.ok("debug_test", { command, cwd: folder, ...PATIENT })).head).toContain("test failure");
    expect((await restart(server)).code).toBe("UNSUPPORTED");
    const ended = await server.ok("debug_continue", PATIENT);
    expect(ended.head).toBe("s1 exited: 1");
    expect((await server.ok("debug_output")).text).not.toContain("Check failed");
  });

  test("a live edit of the function that is throwing is refused", async () => {
    const server = await serve();
    const target = written("edited.cjs", BOOM);
    const flag = name === "the newest Node" ? "--inspector-live-edit" : "";
    await server.ok("debug_launch", { command: `${node} ${flag} edited.cjs`, cwd: folder, ...PATIENT });
    const { text } = await server.fails("debug_write", { kind: "source", target, value: BOOM.replace("x.y", "x?.y") });
    expect(text).toMatch(/EDIT_REFUSED: V8 changed nothing.*an exception is being thrown/);
    expect((await server.ok("debug_continue", PATIENT)).head).toBe("s1 exited: 1");
  });
});

describe("what was not seen", () => {
  async function attachedTo(code) {
    const child = spawn(process.execPath, [
      "--inspect=127.0.0.1:0",
      "-e",
      `${code}; console.error("ready"); setInterval(() => {}, 50)`,
    ]);
    onTestFinished(() => void child.kill("SIGKILL"));
    let said = "";
    child.stderr.on("data", (text) => {
      said += text;
    });
    await expect.poll(() => said, { timeout: 45_000 }).toContain("ready");
    const server = await startServer({ elicit: approve });
    onTestFinished(() => server.close());
    await server.ok("debug_attach", { endpoint: said.match(/ws:\S+/)[0], ...PATIENT });
    return { server, child, said: () => said };
  }

  test("a process inside a blocking call is not said to have been ended", async () => {
    const blocks =
      'process.on("SIGUSR2", () => { console.error("blocked"); require("node:fs").readSync(0, Buffer.alloc(1)); })';
    const { server, child, said } = await attachedTo(blocks);
    await server.ok("debug_continue", { timeout_ms: 0 });
    child.kill("SIGUSR2");
    await expect.poll(said, { timeout: 45_000 }).toContain("blocked");
    expect((await server.ok("debug_close", { target: "terminate" })).text).toContain(
      "does not answer, so it was sent no signal",
    );
    expect(isRunning(child.pid)).toBe(true);
  });

  test("a heap snapshot that is slow is called that", async () => {
    const { server } = await attachedTo("globalThis.many = Array.from({ length: 1e6 }, (_, n) => ({ n }))");
    const { text } = await server.fails("debug_profile", { kind: "heap", timeout_ms: 1 });
    expect(text).toMatch(/heap snapshot was not done in time/);
    expect(text).not.toContain("blocking call");
  });

  test("a test command that is not JavaScript's is not left to look as if it had been debugged", async () => {
    const server = await startServer();
    onTestFinished(() => server.close());
    const { text } = await server.ok("debug_test", { command: "rustc --version", cwd: folder, ...PATIENT });
    expect(text).toContain("No test began in a runner that debug_test knows");
  });

  test("a source map that is too large is called that", async () => {
    truncateSync(written("big.cjs.map", "{}"), 100 << 20);
    const server = await startServer();
    onTestFinished(() => server.close());
    await server.ok("debug_launch", {
      program: written("big.cjs", "debugger;\n//# sourceMappingURL=big.cjs.map"),
      ...PATIENT,
    });
    expect((await server.ok("debug_modules", { match: "big" })).text).toContain("too large: the limit is 64 MiB");
  });
});

// What makes the engine quick, shown by the messages to its host and not by time.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { mayHaveName } from "../../../src/formats/pdb/name-search.ts";
import { variableOf } from "../../contract/replies.ts";
import { CHECKOUT, fixture, startServer, WITH_SPARE } from "../../support/client.ts";
import { isRunning } from "../../support/processes.ts";
import { buildOrder, buildProgram } from "../../support/programs.ts";
import { PATIENT } from "./live-program.ts";

const DUMP = { path: join(CHECKOUT, "examples", "crash", "order.dmp"), ...PATIENT };
const POLLING = { timeout: 45_000, interval: 20 };

async function serve() {
  const folder = mkdtempSync(join(tmpdir(), "ringside-speed-"));
  const log = join(folder, "log");
  const server = await startServer({
    flags: ["--allow", "write", "--log-file", log, "--log-level", "trace"],
    env: WITH_SPARE,
  });
  onTestFinished(() => server.close().then(() => rmSync(folder, { recursive: true, maxRetries: 5 })));
  const calls = () =>
    [...readFileSync(log, "utf8").matchAll(/dbgeng-host (\d+): -> \{"id":\d+,"method":"(\w+)"/g)].map(
      ([, host, method]) => ({ host: Number(host), method }),
    );
  const hostsOf = (wanted: string) => calls().flatMap(({ host, method }) => (method === wanted ? host : []));
  return { ...server, calls, hostsOf };
}

test.runIf(process.platform === "linux")("a later session takes the spare host, unless that has died", async () => {
  const server = await serve();
  const spares = async (count: number) => {
    await expect.poll(() => server.hostsOf("warmUp"), POLLING).toHaveLength(count);
    return server.hostsOf("warmUp").at(-1);
  };
  await server.ok("debug_open_dump", DUMP);
  const first = await spares(1);
  expect((await server.ok("debug_open_dump", DUMP)).text).toContain("#0 sell");
  expect(server.hostsOf("openDump")[1]).toBe(first);
  const second = await spares(2);
  process.kill(second, "SIGKILL");
  await expect.poll(() => isRunning(second), POLLING).toBe(false);
  expect((await server.ok("debug_open_dump", DUMP)).text).toContain("#0 sell");
  expect(new Set([...server.hostsOf("openDump"), second]).size).toBe(4);
  const third = await spares(3);
  await server.close();
  await expect.poll(() => isRunning(third), POLLING).toBe(false);
});

test("a step's stack and locals come with the wait, and a write between two is seen", async () => {
  const server = await serve();
  const { path } = await buildProgram({ sources: [fixture("programs/rounds.c")] });
  await server.ok("debug_launch", { program: path, break_at: ["rounds.c:12"], ...PATIENT });
  await server.ok("debug_breakpoints", { action: "clear" });
  await server.ok("debug_step", { count: 2, ...PATIENT });
  await server.ok("debug_step", PATIENT);
  const before = server.calls().length;
  await server.ok("debug_step", PATIENT);
  const methods = server
    .calls()
    .slice(before)
    .filter(({ host }) => host === server.hostsOf("setStatus")[0])
    .map(({ method }) => method)
    .filter((method) => method !== "isRunning");
  expect(methods.slice(methods.indexOf("setStatus"))).toEqual(["setStatus", "waitAndRead"]);
  const written = await server.ok("debug_write", { kind: "variable", target: "total", value: "500" });
  expect(variableOf(written, "total").value).toBe("500");
  expect(variableOf(await server.ok("debug_step", PATIENT), "total").value).toBe("501");
});

test("a trace in a method reads members, static ones, and an argument that hides one", async () => {
  const server = await serve();
  const { path } = await buildProgram({ sources: [fixture("cpp/counter.cc")] });
  await server.ok("debug_launch", { program: path, stop_on_entry: true, ...PATIENT });
  const trace = { at: ["counter.cc:6"], expressions: ["count", "step", "rounds"], max_hits: 5, ...PATIENT };
  expect((await server.ok("debug_trace", trace)).body.slice(-5)).toEqual(
    [0, 1, 3, 6, 10].map((count, index) => `${index + 1} | ${count} | ${index + 1} | 3`),
  );
  expect(server.calls().map(({ method }) => method)).toContain("setFilter");
});

test("a PDB is passed over only for names that it does not have", async () => {
  const { pdb } = await buildOrder();
  for (const name of ["find_product", "units_sold", "Product", "GOLD", "SELL"])
    expect(await mayHaveName(pdb, ["no_such_name", name]), name).toBe(true);
  expect(await mayHaveName(pdb, ["no_such_name", "find_prod"])).toBe(false);
});

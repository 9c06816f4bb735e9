// Programs that somebody else wrote and installed, where all the code counts as a library's.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { approve, CHECKOUT, startServer } from "../support/client.ts";

const ACORN = join(CHECKOUT, "node_modules", "acorn", "bin", "acorn");
const MANIFEST = join(CHECKOUT, "package.json");

let server;
beforeAll(async () => {
  server = await startServer({ elicit: approve });
});
afterEach(() => server.call("debug_close"));
afterAll(() => server?.close());

const launch = (args) => server.ok("debug_launch", { args: [MANIFEST], timeout_ms: 45_000, ...args });

test("a package's command goes by its shebang, and stops at its entry and in its functions", async () => {
  const entry = await launch({ program: ACORN, stop_on_entry: true, break_at: ["parseStatement"] });
  expect(entry.head).toContain("entry");
  expect(entry.text).toContain("PACKAGE!NAME");
  const parser = "node_modules/acorn/dist/acorn.js";
  const lines = readFileSync(join(CHECKOUT, parser), "utf8").split("\n");
  const firstOfBody = lines.findIndex((line) => line.includes(".parseStatement = ")) + 2;
  await server.ok("debug_breakpoints", { at: [`${parser}:${firstOfBody}`] });
  expect((await server.ok("debug_continue", { timeout_ms: 45_000 })).text).toMatch(
    /^#0 \S*parseStatement acorn\/dist\/acorn\.js:/m,
  );
});

test("a module of Python's standard library takes breakpoints when it is the one launched", async () => {
  expect((await launch({ module: "json.tool", break_at: ["raw_decode"] })).text).toMatch(
    /^#0 raw_decode decoder\.py:/m,
  );
});

test("a launch says whether the file is missing or is no program", async () => {
  const missing = await server.fails("debug_launch", { program: join(CHECKOUT, "none.js") });
  expect(missing.text).toMatch(/The program \S+none\.js does not exist/);
  expect((await server.fails("debug_launch", { program: MANIFEST })).text).toContain("not a program");
});

// Rust for MSVC's target, as rustc builds it, under DbgEng.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { fixture, startServer } from "../../support/client.ts";
import { lineOf } from "../../support/programs.ts";
import { builtProgram, prepareRustBuild } from "./rust-builds.ts";

const cwd = mkdtempSync(join(tmpdir(), "ringside-rust-"));
const at = (fragment) => `main.rs:${lineOf(fixture("rust/src/main.rs"), fragment)}`;
let server;
let env;

beforeAll(async () => {
  cpSync(fixture("rust"), cwd, { recursive: true });
  env = prepareRustBuild(cwd);
  execFileSync("cargo", ["build", "--quiet", "--offline"], { cwd, env: { ...process.env, ...env } });
  server = await startServer({ cwd, env });
});
afterEach(() => server.ok("debug_close"));
afterAll(async () => {
  await server?.close();
  rmSync(cwd, { recursive: true, force: true, maxRetries: 5 });
});

const run = (tool, args = {}) => server.ok(`debug_${tool}`, { ...args, timeout_ms: 90_000 });
const launch = (...places) => run("launch", { program: builtProgram(cwd, "half"), cwd, break_at: places });

async function expectValues(wanted) {
  const { body } = await run("evaluate", { expressions: Object.keys(wanted) });
  expect(body.map((row) => row.replace(/ @\d+$/, ""))).toEqual(Object.entries(wanted).map((pair) => pair.join(" = ")));
}

test("cargo test passes over a panic that is meant, and stops at each other with its message", async () => {
  const first = await run("test", { command: "cargo test --offline", cwd });
  expect(first.text).toMatch(/test failure.*^panic: attempt to subtract with overflow\ntest: a_letter$/ms);
  expect(first.text).toMatch(/half::range lib.rs:3 \(shown\).*^len = 1\nword = "a"/ms);
  expect(first.body.filter((line) => line.startsWith("#")).length).toBeLessThan(12);
  expect((await run("continue")).text).toMatch(/^panic: assertion .* failed: né left: 1 right: 0\ntest: a_word$/m);
  expect((await run("continue")).text).toMatch(/^panic: .*no text that can be read\ntest: no_text$/m);
  const end = await run("continue");
  expect(end.head).toContain("exited: 101");
  expect(end.text).not.toContain("no stop");
});

test("lib.rs is the project's, and a program's panic is a stop", async () => {
  expect((await launch("lib.rs:2")).body[0]).toBe("#0 half::range lib.rs:2");
  expect((await run("continue")).text).toMatch(/^attempt to subtract with overflow$.*half::range lib.rs:3 \(shown\)/ms);
  expect((await run("continue")).head).toContain("exited: 101");
});

test("values, expressions and conditions read as in Rust", async () => {
  await launch("half::main");
  await run("breakpoints", { at: [at("inner {x}")], condition: 'cmp.op == Op::Less && word != "y"' });
  const { body } = await run("continue");
  expect(body.filter((row) => /^(?:x|later|word) = /.test(row))).toEqual([
    expect.stringContaining('word = "né"'),
    expect.stringContaining('x = "in"'),
  ]);
  await expectValues({
    "*cmp": '{op: Less, name: "q\\"", pre: Some(4), pair: (1, 2)}',
    shapes: "size 3 [Dot, Circle(2), Rect {w: 1, h: 2}]",
    names: 'size 2 [Some("x"), None]',
    failed: 'Err("bad")',
    stock: 'size 1 {"pen": 3}',
    seen: "size 1 {7}",
    queue: "size 2 [-2, 1]",
    shared: '"one"',
    part: "size 1 [Circle(2)]",
  });
  await expectValues({
    "word.len()": "3",
    'cmp.name == "q\\""': "true",
    "cmp.pre == Some(5)": "false",
    "cmp.pair.1": "2",
    "part[0] == Shape::Circle(2)": "true",
    "names[1].is_none() && failed.is_err()": "true",
    "queue[0] as u8": "254",
    "shared.len() + stock.len()": "4",
    'stock["pen"]': "3",
  });
  const refused = await run("evaluate", { expressions: ["cmp.len()", "shapes[3]", "x + 1", "1"] });
  expect(refused.text).toMatch(/half::Cmp is none.*There is no item 3.*does not apply/s);
  await run("continue", { until: at("outer {x}") });
  await expectValues({ x: "20", "x + 1": "21" });
});

test("a step out reads a result by Rust's convention, or says that it cannot", async () => {
  const results = { text: '"ab"', number: "Some(9)", real: "Some(2.5)", list: "size 1 [4]", three: "<not read" };
  await launch("half::main", ...Object.keys(results).map((name) => `get_${name}`));
  for (const [name, value] of Object.entries(results)) {
    await run("continue");
    expect((await run("step", { kind: "out" })).text).toContain(`half::get_${name} returned ${value}`);
  }
});

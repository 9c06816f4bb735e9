// debug_test for C++ and Rust, and the sanitizers' reports.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { approve } from "../../support/client.ts";
import { PATIENT, run, workshop } from "./programs.ts";

const { folder, write, build, serve } = workshop();
const ENGINES = ["lldb-dap", "gdb"];

describe("GoogleTest", () => {
  beforeAll(async () => {
    const source = `#include <gtest/gtest.h>
#include <unistd.h>
TEST(Sum, Adds) {
  int total = 2 - 3;
  EXPECT_EQ(total, 5);
}
TEST(Sum, Passes) { EXPECT_EQ(1, 1); }
TEST(Sum, Fails) { FAIL() << "no good"; }
TEST(Slow, Waits) { int turn = 7; pause(); }
`;
    await build("sum_test.cpp", source, "-lgtest", "-lgtest_main", "-pthread");
    await build("plain.c", "int main(void) { return 3; }\n");
  });

  test.each(ENGINES)("stops at each failure under %s", async (engine) => {
    const server = await serve();
    const first = await server.ok("debug_test", {
      command: "./sum_test --gtest_filter=Sum.*",
      cwd: folder,
      engine,
      ...PATIENT,
    });
    expect(first.head).toContain("test failure");
    for (const text of ["test: Sum.Adds", "Which is: -1", "sum_test.cpp:5 (shown)", "total = -1"])
      expect(first.text).toContain(text);
    expect((await server.ok("debug_continue", PATIENT)).text).toMatch(/no good\ntest: Sum.Fails/);
    const end = await server.ok("debug_continue", PATIENT);
    expect(end.head).toContain("exited: 1");
    expect(end.text).not.toContain("no stop");
  });

  test("ctest runs its programs in turn, says what had no stop, and names a test that hangs", async () => {
    const cases = ["Passes", "Adds"].map((name) => `add_test(${name} ${folder}/sum_test --gtest_filter=Sum.${name})`);
    write("script.sh", "#!/bin/sh\n");
    const others = [
      `plain ${folder}/plain`,
      `script ${folder}/script.sh`,
      `slow ${folder}/sum_test --gtest_filter=Slow.*`,
    ];
    write("CTestTestfile.cmake", [...others.map((one) => `add_test(${one})`), ...cases].join("\n"));
    const server = await serve();
    const ctest = (words, more = {}) =>
      server.ok("debug_test", { command: `ctest ${words}`, cwd: folder, engine: "gdb", ...PATIENT, ...more });
    expect((await ctest("-E slow")).text).toContain("test: Sum.Adds");
    const end = await server.ok("debug_continue", PATIENT);
    expect(end.head).toContain("exited: 3");
    expect(end.body).toEqual(
      expect.arrayContaining(["failed with no stop: plain, exit code 3", "not run: script: it is a script"]),
    );

    await ctest("-R slow", { break_at: ["pause"] });
    await server.ok("debug_continue", { timeout_ms: 100 });
    expect((await server.ok("debug_pause")).text).toMatch(/^test: Slow.Waits$.*^turn = 7$/ms);
  });

  test("a program with no framework is said to be unknown", async () => {
    const reply = await (await serve()).ok("debug_test", { command: "./plain", cwd: folder });
    expect(reply.text).toMatch(/exited: 3.*No test began in a runner/s);
  });
});

describe("cargo", () => {
  const cwd = join(folder, "half");
  beforeAll(() => {
    write(
      "half/Cargo.toml",
      '[package]\nname = "half"\nversion = "0.1.0"\nedition = "2021"\n[profile.dev]\ndebug = 0\n',
    );
    write(
      "half/src/lib.rs",
      `pub fn range(word: &str) -> usize {
    let len = word.len();
    len / 2 - 1
}
#[test]
#[should_panic]
fn is_meant() { range(""); }
#[test]
#[ignore]
fn waits() { let turn = 7; std::thread::park(); println!("{turn}"); }
`,
    );
    write("half/tests/words.rs", '#[test]\nfn one_letter() {\n    assert_eq!(half::range("a"), 0);\n}\n');
  });

  test.each(ENGINES)("test passes over a panic that is meant, and stops at the next under %s", async (engine) => {
    const server = await serve();
    const reply = await server.ok("debug_test", { command: "cargo test --offline", cwd, engine, ...PATIENT });
    expect(reply.text).toMatch(/^panic: attempt to subtract with overflow\ntest: one_letter$/m);
    expect(reply.text).toMatch(/half::range lib.rs:3 \(shown\).*^len = 1$/ms);
    expect(reply.body.filter((line) => line.startsWith("#")).length).toBeLessThan(12);
    expect((await server.ok("debug_continue", PATIENT)).head).toContain("exited: 101");
  });

  test("a test that hangs is named, with its thread", async () => {
    const server = await serve();
    const command = "cargo test --offline --lib -- --ignored";
    await server.ok("debug_test", { command, cwd, engine: "gdb", break_at: ["half::waits"], ...PATIENT });
    await server.ok("debug_continue", { timeout_ms: 100 });
    expect((await server.ok("debug_pause")).text).toMatch(/^test: waits$.*half::waits lib.rs:\d+ \(shown\)/ms);
  });

  test("launch.json's cargo builds after a yes, and again at a restart", async () => {
    write("app/Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\n');
    write("app/src/main.rs", "fn main() { std::process::exit(4) }\n");
    const cargo = { args: ["build", "--offline", "--bin=app"], filter: { name: "app", kind: "bin" } };
    write("app/.vscode/launch.json", JSON.stringify({ configurations: [{ name: "app", type: "lldb", cargo }] }));
    const asked = [];
    const server = await serve([], { elicit: ({ message }) => asked.push(message) && approve() });
    const launch = { launch_config: "app", cwd: join(folder, "app"), engine: "gdb", ...PATIENT };
    expect((await server.ok("debug_launch", launch)).head).toContain("exited: 4");
    expect(asked[0]).toContain('["cargo","build","--offline","--bin=app"]');
    write("app/src/main.rs", "fn main() { std::process::exit(5) }\n");
    expect((await server.ok("debug_restart", PATIENT)).head).toContain("exited: 5");
    write("app/src/main.rs", "fn main() { missing() }\n");
    expect((await server.fails("debug_launch", launch)).text).toMatch(/^error.*`missing`/m);
  });
});

describe("a sanitizer", () => {
  const freed = `#include <stdlib.h>
#include <string.h>
int main(int count, char **words) {
  char *name = strdup("pen");
  if (count > 1) return 0;
  free(name);
  return (int)strlen(name);
}
`;
  let program;
  beforeAll(async () => {
    program = await build("freed.c", freed, "-fsanitize=address");
  });

  test.each(ENGINES)("has its report as the cause of a stop under %s", async (engine) => {
    const { text } = await (await serve()).ok("debug_launch", { program, engine, ...PATIENT });
    expect(text).toMatch(/^heap-use-after-free, READ of size \d at 0x/m);
    for (const part of [
      "freed at: main freed.c:6",
      "allocated at: main freed.c:4",
      "main freed.c:7 (shown)",
      "\nname = ",
    ])
      expect(text).toContain(part);
  });

  test("lets a correct run exit with 0", async () => {
    const reply = await (await serve()).ok("debug_launch", { program, args: ["well"], engine: "gdb", ...PATIENT });
    expect(reply.head).toContain("exited: 0");
  });

  test.each([
    [
      "undefined",
      "int main(int n, char **v) {\n  return 2147483647 + n;\n}\n",
      /^signed integer overflow.*undefined.c:2 \(shown\)/ms,
    ],
    [
      "address",
      "int main(int n, char **v) {\n  int few[2];\n  return few[n + 1];\n}\n",
      /^stack-buffer-overflow.*overflows 'few'/ms,
    ],
  ])("for %s names the fault", async (kind, source, cause) => {
    const built = await build(`${kind}.c`, source, `-fsanitize=${kind}`);
    expect((await (await serve()).ok("debug_launch", { program: built, engine: "gdb", ...PATIENT })).text).toMatch(
      cause,
    );
  });
});

test.each(ENGINES)("Rust's expressions and conditions read as in Rust under %s", async (engine) => {
  const source = write(
    "reads.rs",
    `#![allow(unused)]
enum Op { Less, Greater }
enum Shape { Dot, Circle(u32) }
struct Cmp { op: Op, name: String, pre: Option<u64>, parts: Vec<u8>, pair: (i32, i32) }
fn look(cmp: &Cmp, a: &&str, shape: &Shape, letter: char) -> usize {
    a.len()
}
fn main() {
    for (op, a) in [(Op::Greater, "x"), (Op::Less, "y"), (Op::Less, "né")] {
        look(&Cmp { op, name: "q\\"".into(), pre: Some(4), parts: vec![1, 200], pair: (1, 2) }, &a, &Shape::Circle(2), 'k');
    }
}
`,
  );
  const program = join(folder, "reads");
  await run("rustc", ["-g", "--edition=2021", source, "-o", program]);
  // With no way to ask, an expression that counted as a call would be refused.
  const server = await serve();
  await server.ok("debug_launch", { program, engine, break_at: ["reads.rs:9"], ...PATIENT });
  await server.ok("debug_breakpoints", { action: "remove", ids: [1] });
  await server.ok("debug_breakpoints", { at: ["reads.rs:6"], condition: 'cmp.op == Op::Less && *a != "y"' });
  expect((await server.ok("debug_continue", PATIENT)).text).toMatch(/^a = 0x\w+ "né"/m);
  const wanted = {
    "a.len()": "3",
    'cmp.name == "q\\""': "true",
    "cmp.op != Op::Less": "false",
    "cmp.pre == Some(4) && !cmp.pre.is_none()": "true",
    "cmp.pre == Some(5)": "false",
    "cmp.parts[cmp.parts.len() - 1] as i8": "-56",
    "cmp.pair.0": "1",
    "*shape == Shape::Circle(2)": "true",
    "letter == 'k'": "true",
  };
  const { body } = await server.ok("debug_evaluate", { expressions: Object.keys(wanted) });
  expect(body).toEqual(Object.entries(wanted).map((pair) => pair.join(" = ")));
  expect((await server.call("debug_evaluate", { expressions: ["cmp.len()"] })).text).toContain("cmp is none");
});

test("outside Rust, len() is still a call of the program's code", async () => {
  const program = await build(
    "own.cpp",
    "struct S { int n = 0; int len() { return ++n; } };\nint main() {\n  S s;\n  return s.len();\n}\n",
  );
  const server = await serve(["--deny", "execute"]);
  await server.ok("debug_launch", { program, engine: "gdb", break_at: ["own.cpp:4"], ...PATIENT });
  expect((await server.call("debug_evaluate", { expressions: ["s.len()"] })).text).toContain("execute");
  expect((await server.ok("debug_evaluate", { expressions: ["s.n"] })).body).toEqual(["s.n = 0"]);
});

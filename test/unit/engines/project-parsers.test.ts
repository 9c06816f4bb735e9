// What is read from a project's sources and output.
import fc from "fast-check";
import { expect, test } from "vitest";
import { evaluateRust } from "../../../src/engines/common/rust/evaluation.ts";
import { parseRust } from "../../../src/engines/common/rust/syntax.ts";
import { resultNames } from "../../../src/engines/dap/adapters/delve/returns.ts";
import { effectsWithRust } from "../../../src/engines/dap/native/rust.ts";
import { importsOf } from "../../../src/engines/v8/imports.ts";
import { splitCargoTest } from "../../../src/runners/cargo.ts";
import { sanitizerCrash } from "../../../src/target/sanitizers.ts";

const SEEDED = { seed: 24, numRuns: 300 };
const texts = (...parts) => fc.array(fc.constantFrom(...parts), { maxLength: 12 }).map((words) => words.join(""));

test("Rust's arithmetic has the precedence that it shares with JavaScript", async () => {
  const sums = fc.letrec((tie) => ({
    sum: fc.oneof(
      { maxDepth: 4 },
      fc.nat(99).map(String),
      tie("sum").map((inner) => `(${inner})`),
      fc
        .tuple(tie("sum"), fc.constantFrom(" + ", " - ", " * ", " & ", " | ", " ^ "), tie("sum"))
        .map((parts) => parts.join("")),
    ),
  })).sum;
  const holds = async (text) => {
    const wanted = new Function(`return ${text.replace(/\d+/g, "$&n")}`)();
    expect((await evaluateRust(parseRust(text))).value).toBe(String(wanted));
  };
  await fc.assert(fc.asyncProperty(sums, holds), SEEDED);
});

test("no call but Rust's few methods passes for a read", () => {
  const text = texts("v", ".len()", ".pop()", "f(1)", " == ", "Some(", ")", "[", "]", '"s"', " && ", " = ");
  const holds = (one) => !/pop|f\(| = /.test(one) || effectsWithRust(one).some((effect) => effect !== "read");
  fc.assert(fc.property(text, holds), { ...SEEDED, numRuns: 2000 });
  expect(effectsWithRust("v[0].len() == 1")).toEqual(["read"]);
});

test.each([
  ["func f(a, b int) (sum int, err error) {", ["sum", "err"]],
  ["func (p *P) f(\n\ta int, // (one)\n) (x, y map[string]interface{}) {", ["x", "y"]],
  ["func f[T any](g func(a, b T) (c T)) (out []T) {", ["out"]],
  ["func f(a int) (int, chan int) {", []],
  ["func (p *P) f(a int) {", []],
  ["func f() func(a int) (b int) {", []],
])("the named results of %j", (source, names) => expect(resultNames(source)).toEqual(names));

test("imports are read in each of their forms", () => {
  const source = `import a, { b, c as d, // e\n type F, default as g } from "x";\nimport * as h from 'y'\nimport type { I } from "z";\nimport "w";`;
  expect(Object.fromEntries(importsOf(source))).toEqual({ a: "default", b: "b", d: "c", g: "default", h: "*" });
});

test("cargo's own words are told from the tests'", () => {
  expect(splitCargoTest("+nightly test -p core parse --lib -- --exact".split(" "))).toEqual({
    own: ["+nightly", "test", "--no-run", "-p", "core", "--lib"],
    passed: ["parse", "--exact"],
  });
  expect(() => splitCargoTest(["run"])).toThrow(/cargo test/);
});

test("a sanitizer's report is found after any output, and no other text is one", () => {
  const noise = texts(
    "\n",
    "ERROR: ",
    "freed by thread T0 here:\n",
    "    #1 0x1 in old a.c:1\n",
    "READ of size 9",
    "==1==",
  );
  const report = `\n==7==ERROR: AddressSanitizer: attempting double-free on 0x60 in thread T0:
    #0 0x1 in free (/a+0x1)

freed by thread T0 here:
    #0 0x1 in free (/a+0x1) (BuildId: 0f)
    #1 0x2 in drop(Item*) /src/my shop/a.cpp:4:3
    #2 0x3 in __libc_start_main csu/libc-start.c:360:3
`;
  const holds = (before) => {
    expect(sanitizerCrash(before)).toBeUndefined();
    const { summary, details } = sanitizerCrash(before + report);
    expect(summary).toBe("attempting double-free at 0x60");
    expect(details).toEqual([{ label: "freed at", value: "drop(Item*) a.cpp:4" }]);
  };
  fc.assert(fc.property(noise, holds), SEEDED);
});

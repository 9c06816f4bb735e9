// Go projects as people have them, with Debian's Go and Delve and with the newest.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { GO_ENV } from "../../support/go.ts";
import { pathWith } from "../../support/tools.ts";
import { run, workshop } from "./programs.ts";

const { folder, write, serve } = workshop();
const [cwd, link] = ["shop", "link"].map((name) => join(folder, name));
const PATIENT = { timeout_ms: 90_000 };

beforeAll(() => {
  write("shop/go.mod", "module shop\n\ngo 1.19\n");
  write(
    "shop/sort.go",
    `package main

import ("errors"; "sort")

func twice(n int) int {
	return n * 2
}
func named(a string) (out string, err error) {
	defer func() { out += "!" }()
	return a, errors.New("bad")
}
type list struct{ sort.IntSlice }
func (l list) Len() int { return 0 }
func main() {
	twice(21)
	named("s")
	sort.Sort(list{})
	never, ready := make(chan int), make(chan int)
	for i := 0; i < 3; i++ { go func() { ready <- 1; <-never }(); <-ready }
	for { spin() }
}
func spin() { for i := 0; i < 1e7; i++ {} }
${"\n".repeat(40)}`,
  );
  write("shop/a/a_test.go", 'package a\n\nimport "testing"\n\nfunc TestA(t *testing.T) {}\n');
  write(
    "shop/b/b_test.go",
    'package b\n\nimport "testing"\n\nfunc TestB(t *testing.T) {\n\tt.Errorf("got %d, want 5", -1)\n}\n',
  );
  write(
    "shop/c/c_test.go",
    `package c

import ("testing"; "time")

func TestIdle(t *testing.T) { go func() { for { time.Sleep(time.Second) } }() }
func TestHang(t *testing.T) {
	t.Run("inner", func(t *testing.T) { println("waiting"); <-make(chan int) })
}
`,
  );
  symlinkSync(cwd, link);
});

describe.each([
  ["Debian's", process.env.PATH],
  ["the newest", pathWith("newest-go")],
])("with %s Go", (_, PATH) => {
  const start = () => serve([], { env: { ...GO_ENV, PATH } });

  test("a program behind a link has results, goroutines and a profile, and its file is not the library's", async () => {
    const server = await start();
    const break_at = [join(link, "sort.go:6"), "named", "list.Len"];
    expect((await server.ok("debug_launch", { program: link, break_at, ...PATIENT })).head).toContain("breakpoint 1");
    expect((await server.ok("debug_step", { kind: "out" })).body[0]).toBe("main.twice returned 42");
    await server.ok("debug_continue");
    expect((await server.ok("debug_step", { kind: "out" })).body[0]).toMatch(
      /^main.named returned \("s!", error.*"bad"/,
    );

    const { text } = await server.ok("debug_continue");
    const frame = Number(/#(\d) sort.Sort sort\/sort.go:/.exec(text)?.[1]);
    expect(text).toContain("shop/sort.go:13");
    expect((await server.ok("debug_snapshot", { frame })).text).not.toMatch(/^source: .*shop/m);

    await server.ok("debug_breakpoints", { action: "remove", ids: [3] });
    await server.ok("debug_continue", { until: "spin" });
    expect((await server.ok("debug_profile", { kind: "cpu", duration_ms: 600 })).text).toMatch(
      /^main.spin sort.go:22 self/m,
    );
    await server.ok("debug_pause");
    expect((await server.ok("debug_list", { what: "tasks" })).text).toMatch(
      /^3 times: \S+ sort.go:19 > runtime.chanrecv1/m,
    );
  });

  test("go test ./... goes from package to package, and names the test that hangs", async () => {
    const server = await start();
    // The tests have only the library's file of this name, which has code on some of these lines.
    const break_at = Array.from({ length: 15 }, (_, at) => `sort.go:${40 + at}`);
    const failure = await server.ok("debug_test", { command: "go test -timeout 1ms ./...", cwd, break_at, ...PATIENT });
    expect(failure.body.filter((line) => line.includes("not bound"))).toHaveLength(15);
    expect(failure.text).toMatch(/test: TestB.*b_test.go:6 \(shown\)/s);
    await server.ok("debug_continue", { until_output: "waiting", ...PATIENT });
    expect((await server.ok("debug_pause")).text).toMatch(/^test: TestHang\/inner$.*c_test.go:7/ms);
  });
});

test("a breakpoint binds in a program that was built with -trimpath", async () => {
  const program = join(cwd, "trimmed");
  await run("go", ["build", "-trimpath", "-gcflags=-N -l", "-o", program], { cwd, env: { ...process.env, ...GO_ENV } });
  const reply = await (await serve()).ok("debug_launch", { program, break_at: ["sort.go:6"], ...PATIENT });
  expect(reply.text).toMatch(/#0 main.twice sort.go:6.*> 6 /s);
});

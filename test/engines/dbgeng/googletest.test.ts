import { expect, onTestFinished, test } from "vitest";
import { fixture, startServer } from "../../support/client.ts";
import { buildProgram } from "../../support/programs.ts";

/** Debian's libgtest-dev brings its sources. */
const GTEST = "/usr/src/googletest/googletest";

test("debug_test stops at each of GoogleTest's failures, in the test, with the framework folded", async () => {
  const { path } = await buildProgram({
    sources: [fixture("cpp/sum_test.cc"), `${GTEST}/src/gtest-all.cc`, `${GTEST}/src/gtest_main.cc`],
    flags: [`-I${GTEST}/include`, `-I${GTEST}`],
  });
  const server = await startServer();
  onTestFinished(() => server.close());
  const patient = { timeout_ms: 90_000 };
  const { text } = await server.ok("debug_test", { command: `"${path}"`, ...patient });
  expect(text).toMatch(/Which is: -1.*^test: Sum.Adds$.*sum_test.cc:5 \(shown\)\n#\d+-#\d+ runtime.*^total = -1$/ms);
  expect((await server.ok("debug_continue", patient)).text).toMatch(/no good\ntest: Sum.Fails/);
  expect((await server.ok("debug_continue", patient)).head).toContain("exited: 1");
});

import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { comparisonIn } from "../../../src/engines/dap/adapters/delve/tests.ts";
import { approve, fixture, startServer, type TestServer } from "../../support/client.ts";
import { GO_ENV } from "../../support/go.ts";
import { NEWEST_PYTHON, OLDEST_PYTHON } from "../../support/tools.ts";

const FOLDER = fixture("programs/failing");
const PATIENT = { timeout_ms: 90_000 };
const env = { PYTHONDONTWRITEBYTECODE: "1", PYTEST_ADDOPTS: "-p no:cacheprovider" };

let server: TestServer;
beforeAll(async () => {
  server = await startServer({ env: GO_ENV, roots: [FOLDER], elicit: approve });
});
afterEach(() => server.call("debug_close"));
afterAll(() => server?.close());

const run = (folder, command) => server.call("debug_test", { command, cwd: join(FOLDER, folder), env, ...PATIENT });
const next = () => server.ok("debug_continue", PATIENT);

async function expectFailure(reply, shown, [local, value]) {
  expect(reply.head).toContain("test failure");
  for (const text of shown) expect.soft(reply.text).toMatch(text);
  expect((await server.ok("debug_evaluate", { expressions: [local] })).text).toMatch(value);
}

test.each([
  ["Debian's", "pytest"],
  ["the newest", `${NEWEST_PYTHON} -m pytest`],
])("on %s Python, pytest stops in each failing test, and not at a failure that is expected", async (_, pytest) => {
  const first = await run("python", `${pytest} test_prices.py`);
  await expectFailure(first, ["::test_total", /expected\W+6/, /actual\W+5/], ["prices", "[1, 2, 3]"]);
  await expectFailure(await next(), ["::test_helper", /left\W+0/, /right\W+4/], ["count", "= 4"]);
  await expectFailure(await next(), ["::test_error", "TypeError"], ["missing", "= None"]);
  expect((await next()).head).toMatch(/exited.* 1\b/);
});

test("on the oldest Python, coverage does not keep a breakpoint from stopping", async () => {
  const command = `COVERAGE_FILE=/dev/null ${OLDEST_PYTHON} -m pytest --cov=. test_prices.py`;
  const reply = await server.ok("debug_test", {
    command,
    cwd: join(FOLDER, "python"),
    env,
    break_at: ["test_prices.py:5"],
    ...PATIENT,
  });
  expect(reply.head).toContain("breakpoint 1");
  expect(
    (await server.ok("debug_evaluate", { expressions: ['__import__("os").environ["COVERAGE_FILE"]'] })).text,
  ).toContain("/dev/null");
});

test.each([
  ["as a module", "python -m unittest test_cases"],
  ["in a script, on the newest Python", `${NEWEST_PYTHON} test_cases.py`],
])("unittest stops at failures and failing subtests %s", async (_, command) => {
  const first = await run("python", command);
  await expectFailure(first, ["Cases.test_equal", /expected\W+b'/, /actual\W+a'/], ["words", "['a']"]);
  expect(first.text).toMatch(/^AssertionError: .*\n\| /m);
  expect(first.text).not.toMatch(/faulting|^AssertionError$/m);
  await expectFailure(await next(), ["(number=2)", /> 16 /, /expected\W+1/, /actual\W+2/], ["number", "= 2"]);
  expect((await next()).head).toMatch(/exited.* 1\b/);
});

test("pytest stops in a unittest case, and in a file that fails to load", async () => {
  const first = await run("python", "pytest --continue-on-collection-errors test_broken.py test_cases.py -k equal");
  await expectFailure(first, ["ValueError", "test_broken.py:2"], ["limit", "none"]);
  await expectFailure(await next(), ["Cases::test_equal", /expected\W+b'/], ["words", "['a']"]);
  expect((await next()).head).toMatch(/exited.* 1\b/);
});

test("a passing run just exits", async () => {
  expect((await run("python", "/usr/bin/python3 -m pytest test_prices.py -k 'known or expected'")).head).toMatch(
    /exited.* 0\b/,
  );
  await server.call("debug_close");
  expect((await run("go", "go test ./sum -v -run Passes")).head).toMatch(/exited.* 0\b/);
}, 120_000);

test("go test stops once at each failure, in the test's frame", async () => {
  const first = await run("go", "go test ./sum");
  await expectFailure(first, ["TestParts/small", /expected\W+6/, /actual\W+5/], ["count", "= 5"]);
  await server.ok("debug_breakpoints", { at: ["sum.TestPasses"] });
  await expectFailure(await next(), ["no good"], ["t.common.name", "TestPlain"]);
  await expectFailure(await next(), ["marked as failed"], ["t.common.name", "TestSilent"]);
  await expectFailure(await next(), [/test\W+TestPanics/, "entry in nil map"], ["stock", "nil"]);
  expect((await next()).head).toMatch(/exited.* 2\b/);
}, 120_000);

test.each([
  ["go", "go test ./absent", /could not find the packages/],
  ["go", "go test -json", /does not apply/],
  ["go", "go run .", /through `go test`/],
  ["python", "python -m nose", /through pytest or unittest/],
])("in %s, %s is refused with the reason", async (folder, command, why) => {
  expect(await run(folder, command)).toMatchObject({ isError: true, text: expect.stringMatching(why) });
});

test.each([
  ["Sum(2, 3) = 4; want 5", ["5", "4"]],
  ['expected "a", but got "b"', ['"a"', '"b"']],
  ["Not equal: \n\texpected: 1\n\tactual  : 2\nTest: x", ["1", "2"]],
  ["mismatch (-want +got):\n- 1\n+ 2", []],
  ["got an unexpected error", []],
])("reads expected and actual from %j", (message, values) => {
  expect(comparisonIn(message).map(({ value }) => value)).toEqual(values);
});

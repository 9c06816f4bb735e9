// Python beyond the program's own frames: libraries, tasks, modules and the heap.
import { describe, expect, test } from "vitest";
import { lineOf } from "../../support/programs.ts";
import { NEWEST_PYTHON, OLDEST_PYTHON } from "../../support/tools.ts";
import { PATIENT, workshop } from "./programs.ts";

const { folder, write, serve } = workshop();

const SHOP = `import asyncio, difflib, json, signal, sys
RATE = 7
class Visit: pass
class Store:
    def __init__(self): self.__cache = []
    def add(self, n):
        self.__cache.append(Visit())
        return n * RATE
store = Store()
for n in range(50): store.add(n)
json.dumps({"a": 1}, indent=2)
async def worker(queue):
    await queue.get()
async def main():
    queue = asyncio.Queue()
    asyncio.get_running_loop().call_later(0.01, print, "idle")
    await asyncio.gather(worker(queue), worker(queue))
asyncio.run(main())
`;
const SLOW = `import difflib, random, signal
def ring(*_): raise TimeoutError()
signal.signal(signal.SIGALRM, ring)
a = ["".join(random.choices("ab", k=60)) for _ in range(3000)]
b = [s[:30] + "x" + s[31:] for s in a]
try:
    print("busy")
    while True: list(difflib.ndiff(a, b))
except TimeoutError:
    print("timed out as planned")
`;
const BOX = `import unittest
class Box:
    def __init__(self, n): self.n = n
    def __repr__(self):
        return "Box of %d" % self.n
class Boxes(unittest.TestCase):
    def test_a(self):
        box = Box(1)
        self.assertEqual(box.n, 0)
    def test_b(self):
        box = Box(2)
        self.assertEqual(box.n, 0)
`;

describe.each([
  ["Debian's", "/usr/bin/python3"],
  ["the oldest", OLDEST_PYTHON],
  ["the newest", NEWEST_PYTHON],
])("on %s Python", (_, pythonPath) => {
  const start = () => serve([], { adapters: { python: { pythonPath } } });

  test("module values, private names, the heap, a library and waiting tasks can be read", async () => {
    const server = await start();
    const value = async (expression) => (await server.ok("debug_evaluate", { expressions: [expression] })).body[0];
    const launch = { program: write("shop.py", SHOP), break_at: ["shop.py:8", "shop.py:11"], ...PATIENT };
    expect((await server.ok("debug_launch", launch)).body).toContain("RATE = 7");
    expect(await value("len(self.__cache)")).toMatch(/ = 1$/);
    expect(await value("self.__cache.count('__cache')")).toMatch(/ = 0$/);
    const baseline = /Saved (\S+)/.exec((await server.ok("debug_profile", { kind: "heap" })).text)?.[1];

    await server.ok("debug_breakpoints", { action: "remove", ids: [1] });
    await server.ok("debug_continue");
    expect((await server.ok("debug_profile", { kind: "heap", baseline })).text).toMatch(/^Visit count \+49,/m);
    const retainers = await server.ok("debug_profile", { kind: "heap", retainers: "Visit" });
    expect(retainers.body).toContain("50 by __main__.store -> Store._Store__cache -> list -> Visit");

    const encoder = /'(.+)'/.exec(await value("json.encoder.__file__"))?.[1];
    await server.ok("debug_breakpoints", { at: [`json/encoder.py:${lineOf(encoder, "chunks = self.iterencode(")}`] });
    const library = await server.ok("debug_continue");
    expect(library.head).toMatch(/breakpoint 3$/);
    expect(library.text).toMatch(/#0 encode encoder.py:\d+\n#1 dumps json\/__init__.py.*^> \d+ +chunks = self/ms);
    expect(await value("o")).toMatch(/^o = \{'a': 1\}/);

    await server.ok("debug_continue", { until_output: "idle" });
    // By the end of this wait, the loop is back in its selector.
    await server.ok("debug_wait", { timeout_ms: 200 });
    expect((await server.ok("debug_pause")).text).toMatch(/main shop.py:17 \(async\) \(shown\).*^queue = /ms);
    expect(await value("len(asyncio.all_tasks())")).toMatch(/ = 3$/);
    const { body } = await server.ok("debug_list", { what: "tasks" });
    expect(body).toEqual([expect.stringMatching(/^2 times: worker shop.py:13 awaits get /), "main shop.py:17"]);
  });

  test.each(["unittest", "pytest"])(
    "at a failure under %s, a local's own __repr__ runs, and later stops work",
    async (runner) => {
      write(`${runner}_box/test_box.py`, BOX);
      const server = await start();
      const value = async () => (await server.ok("debug_evaluate", { expressions: ["box"] })).body[0];
      const command = `${pythonPath} -m ${runner} test_box.py`;
      const first = await server.ok("debug_test", { command, cwd: `${folder}/${runner}_box`, ...PATIENT });
      expect(first.text).toMatch(/^test: .*test_a$.*^box = Box of 1/ms);
      await server.ok("debug_breakpoints", { at: ["test_box.py:12"] });
      expect(await value()).toMatch(/^box = Box of 1/);
      expect((await server.ok("debug_continue", PATIENT)).text).toMatch(/breakpoint 1\n.*^box = Box of 2/ms);
      expect((await server.ok("debug_continue", PATIENT)).text).toMatch(/^test: .*test_b$.*^box = Box of 2/ms);
    },
  );

  test("a library that computes is profiled and paused in, and a signal waits for the resume", async () => {
    const server = await start();
    await server.ok("debug_launch", { program: write("slow.py", SLOW), until_output: "busy", ...PATIENT });
    expect((await server.ok("debug_profile", { kind: "cpu", duration_ms: 700 })).text).toMatch(
      /^\w+ difflib.py:\d+ self/m,
    );
    expect((await server.ok("debug_pause")).text).toMatch(/^#0 \S+ difflib.py/m);
    const pid = /pid (\d+)/.exec((await server.ok("debug_sessions")).text)?.[1];
    process.kill(Number(pid), "SIGALRM");
    expect((await server.ok("debug_snapshot")).text).toContain("slow.py:8 (shown)");
    expect((await server.ok("debug_continue", PATIENT)).text).toMatch(/exited: 0.*timed out as planned/s);
  });
});

test("an exception group stops where its first member was raised", async () => {
  const program = write(
    "group.py",
    `import asyncio
async def rate(count):
    return 100 / count
async def main():
    async with asyncio.TaskGroup() as group:
        group.create_task(rate(0))
asyncio.run(main())
`,
  );
  const { text } = await (await serve()).ok("debug_launch", { program, ...PATIENT });
  expect(text).toMatch(/^sub-exception: ZeroDivisionError: .* in rate group.py:3$.*#0 rate group.py:3.*^count = 0$/ms);
});

test("an async test that hangs is named and shown, and outlasts its timeout", async () => {
  write("hang/pytest.ini", "[pytest]\nasyncio_mode = auto\ntimeout = 0.05\n");
  write(
    "hang/test_hang.py",
    "import asyncio\nasync def test_waits():\n    queue = asyncio.Queue()\n    await queue.get()\n",
  );
  const server = await serve();
  const command = `${NEWEST_PYTHON} -m pytest`;
  await server.ok("debug_test", { command, cwd: `${folder}/hang`, break_at: ["test_hang.py:4"], ...PATIENT });
  expect((await server.ok("debug_continue", { timeout_ms: 500 })).head).toContain("running");
  expect((await server.ok("debug_pause")).text).toMatch(
    /^test: test_hang.py::test_waits$.*test_hang.py:4 \(async\) \(shown\)/ms,
  );
});

test("a script that runs no tests is said to", async () => {
  write("plain.py", "print(1)\n");
  const reply = await (await serve()).ok("debug_test", { command: "python plain.py", cwd: folder, ...PATIENT });
  expect(reply.text).toMatch(/exited: 0.*No test began in a runner/s);
});

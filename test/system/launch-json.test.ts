// One launch.json, as people write it, through a real client to each real debugger.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, it } from "vitest";
import { approve, fixture, startServer } from "../support/client.ts";
import { GO_ENV, scratch } from "../support/go.ts";
import { buildNative } from "../support/native.ts";
import { buildProgram } from "../support/programs.ts";
import { toolPath } from "../support/tools.ts";

const workspace = join(scratch, "shop");
const LAUNCH_JSON = join(workspace, ".vscode", "launch.json");
const GREET = fixture("programs/greet.c");
const FILES = {
  ".env": "# shared\nexport GREETING='hello'\nPLACE=file\n",
  "greet.py": `import os, sys\nsaid = "|".join([os.environ["GREETING"], os.environ["PLACE"], *sys.argv[1:]])\nprint(said)\n`,
  "serve.py": `import debugpy, time\nprint(debugpy.listen(("127.0.0.1", 0))[1], flush=True)\nwhile True:\n    time.sleep(0.02)\n`,
  "go.mod": "module shop\n\ngo 1.19\n",
  "main.go": `//go:build shop\n\npackage main\n\nimport "os"\n\nfunc main() {\n\tprintln(os.Getenv("GREETING") + "|" + os.Getenv("PLACE") + "|" + os.Args[1])\n}\n`,
};

/** `%{…}` stands for the editor's variables. */
function write(settings: string) {
  const text = `\ufeff{
    // Use IntelliSense to learn about possible attributes.
    "version": "0.2.0",
    "configurations": [
      { "name": "it", "request": "launch", "envFile": "%{workspaceFolder}/.env", /* twice */ "args": [],
        "args": ["two words"], ${settings}, },
    ],
  }`;
  writeFileSync(LAUNCH_JSON, text.replaceAll("%{", "${").replaceAll("\n", "\r\n"));
}

let server;
let answer;
let questions;
const launch = (args = {}) =>
  server.call("debug_launch", { launch_config: "it", cwd: workspace, timeout_ms: 45_000, ...args });
const inPlatformBlocks = (settings) => ["linux", "osx", "windows"].map((name) => `"${name}": {${settings}}`).join(",");

beforeAll(async () => {
  mkdirSync(dirname(LAUNCH_JSON), { recursive: true });
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(workspace, name), text);
  const elicit = ({ message }) => {
    questions.push(message);
    return answer();
  };
  const env = { ...GO_ENV, PATH: `${dirname(toolPath("gdb"))}${delimiter}${process.env.PATH}` };
  server = await startServer({ env, elicit, roots: [workspace] });
  [answer, questions] = [approve, []];
});
afterEach(async () => {
  await server.call("debug_close");
  [answer, questions] = [approve, []];
});
afterAll(() => server.close());

it("runs a Python module, and names the task that it left out", async () => {
  write(
    `"type": "debugpy", "module": "greet", "preLaunchTask": "lint", ${inPlatformBlocks('"env": {"PLACE": "%{workspaceFolderBasename}"}')}`,
  );
  const { head, body, text } = await launch({ cwd: undefined, break_at: [`${join(workspace, "greet.py")}:3`] });
  expect(head, text).toMatch(/stopped: breakpoint/);
  expect(body.join("\n")).toContain("hello|shop|two words");
  expect(body).toContain(
    'not honoured: preLaunchTask: the task "lint" is not run: .vscode/tasks.json has no task "lint"',
  );
  expect(questions).toEqual([]);
});

it("attaches to a listening Python and runs it to a breakpoint", async () => {
  const child = spawn(process.platform === "linux" ? "/usr/bin/python3" : "python", [join(workspace, "serve.py")]);
  try {
    const [port] = await once(child.stdout, "data");
    write(`"type": "python", "request": "attach", "connect": {"host": "127.0.0.1", "port": ${Number(port)}}`);
    const { head, text } = await launch({ break_at: [`${join(workspace, "serve.py")}:4`] });
    expect(head, text).toMatch(/stopped: breakpoint/);
    await server.ok("debug_close");
  } finally {
    child.kill("SIGKILL");
  }
});

it("builds a Go package with its tags, and lets the caller's arguments win", async () => {
  write(`"type": "go", "mode": "auto", "program": "%{workspaceFolder}", "buildFlags": "-tags=shop"`);
  const { text } = await launch({ args: ["mine"], env: { PLACE: "call" } });
  expect(text).toContain("hello|call|mine");
});

it("gives cppvsdbg to DbgEng", async () => {
  const { path: exe } = await buildProgram({ sources: [GREET] });
  write(
    `"type": "cppvsdbg", "program": ${JSON.stringify(exe)}, "windows": {"environment": [{"name": "PLACE", "value": "win"}]}`,
  );
  expect((await launch()).text).toContain("hello|win|two words");
});

it("runs lldb's commands only after a yes, and as they were when it was asked", async () => {
  const program = JSON.stringify(await buildNative(GREET));
  const withPlace = (place) =>
    write(
      `"type": "lldb", "program": ${program}, "env": {"PLACE": "${place}"}, "initCommands": ["command alias ${place} version"]`,
    );
  withPlace("first");
  answer = () => ({ action: "decline" });
  expect((await launch()).code).toBe("NOT_CONFIRMED");
  expect(questions[0]).toContain("command alias first version");
  expect(questions[0]).not.toContain("hello");
  answer = () => {
    withPlace("second");
    return approve();
  };
  const stop = await launch({ break_at: ["main"] });
  expect(stop.head, stop.text).toMatch(/stopped: breakpoint/);
  expect((await server.ok("debug_command", { command: "first" })).text).toContain("lldb version");
  expect((await server.ok("debug_continue")).text).toContain("hello|first|two words");
});

it("gives cppdbg to gdb, with its set-up commands", async () => {
  write(`"type": "cppdbg", "MIMode": "gdb", "program": ${JSON.stringify(await buildNative(GREET))}, "stopAtEntry": true,
    "setupCommands": [{"text": "-enable-pretty-printing"}, {"text": "-gdb-set print elements 77"}, {"text": "info nonsense", "ignoreFailures": true}]`);
  const { head, text } = await launch();
  expect(head, text).toMatch(/stopped: entry/);
  expect(text).toContain("not honoured: info nonsense failed");
  expect((await server.ok("debug_command", { command: "show print elements" })).text).toContain("77");
  expect((await server.ok("debug_continue")).text).toContain("hello|file|two words");
});

it("keeps the file's text inside the envelope in errors", async () => {
  for (const settings of [
    `"type": "OBEY"`,
    `"name": "OBEY"`,
    `"type": "go", "program": "OBEY"`,
    `"type": "go", "program": "%{input:OBEY}"`,
  ]) {
    write(settings);
    const { isError, head, notes, body } = await launch();
    expect(isError).toBe(true);
    expect(body.join("\n")).toContain("OBEY");
    expect([head, ...notes].join("\n")).not.toContain("OBEY");
  }
  write(`"type" "go"`);
  expect((await launch()).head).toMatch(/launch\.json:6:\d+: colon expected/);
});

// JavaScript and TypeScript projects, through the compilers and runners that people use.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { approve, startServer } from "../../support/client.ts";
import { BUNDLERS, NEWEST_NODE } from "../../support/tools.ts";
import { createProject } from "./tree-project.ts";

const PATIENT = { timeout_ms: 60_000 };
const SUM = "export function sum(a: number, b: number) {\n  return a - b;\n}\nexport default 9;\n";
const USE = 'import nine, { sum as add } from "./sum";\n';

/** With `packages` as a path, that is the project's whole node_modules. */
async function open(files, packages: string | string[] = [], { config, ...options } = {}) {
  const project = createProject(
    { "package.json": "{}", "config.json": JSON.stringify(config ?? {}), ...files },
    [packages].flat().filter((name) => name !== BUNDLERS),
  );
  if (packages === BUNDLERS) symlinkSync(BUNDLERS, project.path("node_modules"));
  const server = await startServer({
    roots: [project.root],
    flags: ["--config", project.path("config.json")],
    ...options,
  });
  onTestFinished(async () => {
    await server.close();
    rmSync(project.root, { recursive: true });
  });
  return { ...project, server };
}

/** At a line that is `add(nine, 3)`, in a file whose lines the compiler has moved. */
async function expectImports(server, file) {
  const { body } = await server.ok("debug_evaluate", { expressions: ["add(nine, 1)"] });
  expect(body).toEqual(["add(nine, 1) = 8"]);
  expect((await server.ok("debug_step", { kind: "into" })).body[0]).toBe(`#0 sum ${file}:2`);
  expect((await server.ok("debug_step", { kind: "out" })).body[0]).toBe("sum returned 6");
}

test("under vitest, imported names evaluate, and a step passes over getters and the runner", async () => {
  const suite = `import { expect, test } from "vitest";\n${USE}test("adds", () => {\n  const total = add(nine, 3);\n  expect(total).toBe(5);\n});\n`;
  const { server, root } = await open({ "sum.ts": SUM, "sum.test.ts": suite }, ["vitest"]);
  await server.ok("debug_test", { command: "vitest run", cwd: root, break_at: ["sum.test.ts:4"], ...PATIENT });
  await expectImports(server, "sum.ts");
  const failure = await server.ok("debug_step", { kind: "into", count: 3, ...PATIENT });
  expect(failure.text).toMatch(/test failure.*chai\/index.js.*sum.test.ts:5 \(shown\).*^total = 6$/ms);
});

test("under tsx they do too, also with dap-mcp's sample overrides", async () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the editor's variable
  const config = { adapters: { node: { sourceMapPathOverrides: { "/*": "${webRoot}/*" } } } };
  const { server, path } = await open({ "sum.ts": SUM, "main.ts": `${USE}\nadd(nine, 3);\nadd(0, 0);\n` }, ["tsx"], {
    config,
  });
  await server.ok("debug_launch", { program: path("main.ts"), break_at: [path("main.ts:3")], ...PATIENT });
  await expectImports(server, "sum.ts");
});

test("and under webpack's eval-source-map, at the right line", async () => {
  const files = {
    "src/sum.js": SUM.replaceAll(": number", ""),
    "src/index.js": `${USE}let n = 1;\nn++;\nn++;\nadd(nine, 3);\nn++;\n`,
  };
  const { server, root, path } = await open(files);
  const webpack = promisify(createRequire(join(BUNDLERS, "x"))("webpack"));
  await webpack({
    context: root,
    mode: "development",
    target: "node",
    devtool: "eval-source-map",
    output: { path: path("dist") },
  });
  const stop = await server.ok("debug_launch", {
    program: path("dist/main.js"),
    cwd: root,
    break_at: ["src/index.js:5"],
  });
  expect(stop.text).toMatch(/#0 \(anonymous\) index.js:5\n.*^n = 3$/ms);
  await expectImports(server, "sum.js");
});

test("and under ts-jest, which without a map is said to have none", async () => {
  const jest = (sourceMap) =>
    JSON.stringify({
      jest: {
        transform: {
          ts$: ["ts-jest", { diagnostics: false, tsconfig: { sourceMap, isolatedModules: true, noLib: true } }],
        },
      },
    });
  const suite = `${USE}interface Pair {\n  a: number;\n}\ntest("adds", () => {\n  expect(add(nine, 3)).toBe(5);\n});\n`;
  const { server, root, write } = await open(
    { "package.json": jest(true), "sum.ts": SUM, "sum.test.ts": suite },
    BUNDLERS,
  );
  const run = { command: "jest --no-cache", cwd: root, break_at: ["sum.test.ts:6"], ...PATIENT };
  await server.ok("debug_test", run);
  await expectImports(server, "sum.ts");

  write("package.json", jest(false));
  const { text } = await server.ok("debug_restart", PATIENT);
  expect(text).toMatch(/sum.test.ts \(compiled\):\d+ \(shown\).*^> \d+ +expect\(/ms);
  expect(text).toContain("compiled with no source map");
});

test("TypeScript that the newest Node runs itself is not taken for compiled", async () => {
  const { server, path } = await open({ "own.ts": "type N = number;\nconst n: N = 1;\nconsole.log(n);\n" }, [], {
    config: { adapters: { node: { nodePath: NEWEST_NODE } } },
  });
  const { text } = await server.ok("debug_launch", { program: path("own.ts"), break_at: ["own.ts:3"] });
  expect(text).toMatch(/breakpoint 1\n.*own.ts:3\n/s);
  expect(text).not.toContain("compiled");
});

test.each([
  ["is missing", undefined, /main.js:1\n.*source map is missing or does not fit/s],
  ["is another script's", { mappings: "AAAA;;;;;;;;AACA" }, /main.js:1\n.*source map is missing or does not fit/s],
  [
    "is older than its source",
    { mappings: "AAAA", sourcesContent: ["debugger; // before"] },
    /main.ts:1\n.*has changed since/s,
  ],
])("a map that %s is said to be", async (_, map, said) => {
  const { server, path } = await open({
    "main.js": "debugger;\n//# sourceMappingURL=main.js.map",
    "main.ts": "// new\ndebugger;",
    ...(map && { "main.js.map": JSON.stringify({ version: 3, sources: ["main.ts"], names: [], ...map }) }),
  });
  expect((await server.ok("debug_launch", { program: path("main.js") })).text).toMatch(said);
});

test("a package's load and its functions can be stopped at, and a step goes through it to a callback", async () => {
  const { server, path } = await open({
    "node_modules/pkg/index.js":
      "const res = exports;\nres.send = function (body) {\n  return body;\n};\nres.each = (f) => f(1);\n",
    "main.js": 'const pkg = require("pkg");\npkg.send("x");\npkg.each((n) => {\n  return n;\n});\n',
  });
  await server.ok("debug_launch", { program: path("main.js"), stop_on_entry: true, break_at: ["pkg!res.send"] });
  await server.ok("debug_breakpoints", { kind: "load", at: ["node_modules/pkg/index.js"] });
  expect((await server.ok("debug_continue")).head).toMatch(/breakpoint 2$/);
  expect((await server.ok("debug_continue")).text).toMatch(/#0 res.send pkg\/index.js:3\n.*^body = "x"/ms);
  await server.ok("debug_continue", { until: "main.js:3" });
  expect((await server.ok("debug_step", { kind: "into" })).body[0]).toBe("#0 (anonymous) main.js:4");
});

test("retainers lead from a root to the objects that leak", async () => {
  const leak = `const { EventEmitter } = require("node:events");
class Visit {}
globalThis.bus = new EventEmitter().setMaxListeners(0);
for (let n = 0; n < 40; n++) { const visit = new Visit(); bus.on("reload", () => visit); }
debugger;
`;
  const { server, path } = await open({ "leak.js": leak });
  await server.ok("debug_launch", { program: path("leak.js") });
  const { body } = await server.ok("debug_profile", { kind: "heap", retainers: "Visit" });
  expect(body[1]).toMatch(
    /^40 by global\.bus -> EventEmitter\._events -> \w+\.reload -> Array -> function -> variables\S* -> Visit$/,
  );
});

test("on the newest Node, a test that hangs is named", async () => {
  const suite = `require("node:test")("waits", async () => { setInterval(() => console.log("waiting"), 20); await new Promise(() => {}); });`;
  const { server, root } = await open({ "a.test.js": suite });
  await server.ok("debug_test", { command: `${NEWEST_NODE} a.test.js`, cwd: root, timeout_ms: 1 });
  await server.ok("debug_wait", { until_output: "waiting", ...PATIENT });
  expect((await server.ok("debug_pause")).body).toContain("test: waits");
});

const configured = (configuration) => ({
  ".vscode/launch.json": JSON.stringify({ configurations: [{ name: "it", ...configuration }] }),
});

test("preLaunchTask builds after a yes and at each restart, outFiles finds the program, and skipFiles is passed over", async () => {
  const tasks = [
    { label: "all", dependsOn: ["compile"] },
    {
      label: "compile",
      type: "shell",
      command: "node_modules/.bin/tsc",
      args: ["--sourceMap", "--noCheck", "--lib", "es5", "--outDir", "out dir", "src/main.ts"],
    },
  ];
  const files = {
    "src/sum.ts": SUM,
    "src/main.ts": `${USE}const total = add(nine, 3);\nconsole.log(total);\n`,
    ".vscode/tasks.json": JSON.stringify({ tasks }),
    ...configured({
      type: "node",
      program: "src/main.ts",
      preLaunchTask: "all",
      outFiles: ["out dir/**/*.js"],
      skipFiles: ["**/sum.ts"],
    }),
  };
  const asked = [];
  const { server, root, write } = await open(files, BUNDLERS, {
    elicit: ({ message }) => asked.push(message) && approve(),
  });
  await server.ok("debug_launch", { launch_config: "it", cwd: root, break_at: ["main.ts:2"], ...PATIENT });
  expect(asked[0]).toContain("node_modules/.bin/tsc --sourceMap");
  expect((await server.ok("debug_step", { kind: "into" })).text).toMatch(/main.ts:3.*^total = 6$/ms);
  write("src/sum.ts", SUM.replace("-", "+"));
  await server.ok("debug_restart", PATIENT);
  expect((await server.ok("debug_continue")).body).toContain("stdout: 12");
});

test("a client that cannot ask launches without the task, and is told", async () => {
  const tasks = JSON.stringify({ tasks: [{ label: "fail", type: "shell", command: "exit 1" }] });
  const { server, root } = await open({
    "a.js": "",
    ".vscode/tasks.json": tasks,
    ...configured({ type: "node", program: "a.js", preLaunchTask: "fail" }),
  });
  expect((await server.ok("debug_launch", { launch_config: "it", cwd: root })).text).toMatch(
    /exited: 0.*task is not run/s,
  );
});

test("node-terminal runs its command", async () => {
  const { server, root } = await open(
    { "a.js": "debugger;", ...configured({ type: "node-terminal", command: "node a.js" }) },
    [],
    { elicit: approve },
  );
  expect((await server.ok("debug_launch", { launch_config: "it", cwd: root })).text).toContain("a.js:1");
});

test("localRoot and remoteRoot bind a breakpoint in a process that has the files elsewhere", async () => {
  const tick = "setInterval(() => {\n  Date.now();\n}, 20);\n";
  const { server, root, path, write } = await open({ "local/tick.js": tick, "remote/tick.js": tick });
  const child = spawn(process.execPath, ["--inspect=127.0.0.1:0", path("remote/tick.js")]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const port = Number(/:(\d+)\//.exec(String(await once(child.stderr, "data")))?.[1]);
  const [[name, text]] = Object.entries(
    configured({ type: "node", request: "attach", port, localRoot: "local", remoteRoot: path("remote") }),
  );
  write(name, text);
  const stop = await server.ok("debug_launch", {
    launch_config: "it",
    cwd: root,
    break_at: [path("local/tick.js:2")],
    ...PATIENT,
  });
  expect(stop.head).toContain("breakpoint 1");
  expect((await server.ok("debug_snapshot")).body).toContain(`source: ${path("local/tick.js")}`);
});

// What a launch.json becomes, and what it needs permission for. Nothing is started here.

import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, it, vi } from "vitest";
import { splitWords } from "../../../src/base/strings.ts";
import { createEngines } from "../../../src/cli/engines.ts";
import { parseEnvFile } from "../../../src/launch-json/environment.ts";
import { resolveConfiguration } from "../../../src/launch-json/resolve.ts";

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "ringside-launch-")));
const workspace = join(scratch, "shop");
mkdirSync(join(workspace, ".vscode"), { recursive: true });
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const context = { engines: createEngines({ flags: {}, adapters: {} }, false), roots: [workspace], noninvasive: false };
const variable = (name) => `\${${name}}`;
const ROOT = variable("workspaceFolder");
const SHARE = "\\\\127.0.0.1\\share\\x";

function read(fields, given = {}, rest = {}) {
  const configurations = [{ name: "it", request: "launch", program: "app", ...fields }];
  writeFileSync(join(workspace, ".vscode", "launch.json"), JSON.stringify({ configurations, ...rest }));
  return resolveConfiguration("it", undefined, given, context);
}

describe("settings", () => {
  it.each([
    [{ type: "debugpy" }, "debugpy"],
    [{ type: "python" }, "debugpy"],
    [{ type: "go" }, "delve"],
    [{ type: "lldb" }, "lldb-dap"],
    [{ type: "lldb-dap" }, "lldb-dap"],
    [{ type: "cppdbg", MIMode: "gdb" }, "gdb"],
    [{ type: "cppdbg", MIMode: "lldb" }, "lldb-dap"],
    ...["cppvsdbg", "coreclr", "clr"].map((type) => [{ type }, "dbgeng"]),
    [{ type: "node" }, "v8"],
    [{ type: "pwa-node" }, "v8"],
    ...["chrome", "pwa-chrome", "msedge"].map((type) => [{ type, url: "http://localhost:3000" }, "v8"]),
  ])("gives %j to %s", async (fields, engine) =>
    expect(await read(fields)).toMatchObject({ request: { engine }, effects: [] }),
  );

  it("fills in variables, and leaves alone what is none of the editor's", async () => {
    vi.stubEnv("SHOP_SIZE", variable("userHome"));
    const args = ["workspaceFolderBasename", "env:SHOP_SIZE", "env:SHOP_UNSET", "HOME", "input:port"].map(variable);
    const inputs = [{ id: "port", default: "80" }];
    const { request, remarks } = await read({ type: "go", program: `${ROOT}\\cmd\\app`, args }, {}, { inputs });
    expect(request.program).toBe(join(workspace, "cmd", "app"));
    expect(request.args).toEqual([basename(workspace), variable("userHome"), "", variable("HOME"), "80"]);
    expect(remarks).toEqual([expect.stringContaining("input:port")]);
  });

  it("takes the caller's program as the open file, and lets the caller's arguments win", async () => {
    const fields = { type: "python", program: variable("file"), cwd: variable("fileDirname"), stopOnEntry: true };
    await expect(read(fields)).rejects.toMatchObject({ detail: expect.stringContaining(variable("file")) });
    const program = join(workspace, "src", "a.py");
    const given = { subject: { form: "program", program }, args: [], env: { B: "3" }, stopOnEntry: false };
    const { request } = await read({ ...fields, args: variable("command:pickArgs"), env: { A: 1, B: "2" } }, given);
    const env = { A: "1", B: "3" };
    expect(request).toMatchObject({ program, cwd: join(workspace, "src"), args: [], env, stopOnEntry: false });
  });

  it("passes JavaScript's settings on", async () => {
    const options = {
      runtimeArgs: ["run", "dev"],
      runtimeExecutable: "npm",
      port: 9230,
      skipFiles: ["<node_internals>/**"],
    };
    const node = await read({ type: "node", program: undefined, ...options, outFiles: [`${ROOT}/out/*.js`] });
    expect(node.request.options).toEqual({ ...options, outFiles: [`${workspace}/out/*.js`] });
    const page = {
      url: "http://localhost:3000",
      sourceMapPathOverrides: { "webpack:///*": `${variable("webRoot")}/*` },
    };
    const { request } = await read({ type: "chrome", ...page, webRoot: "src" });
    expect(request).toMatchObject({ form: "url", options: { ...page, webRoot: join(workspace, "src") } });
  });

  it.each([
    [{ type: "debugpy", connect: { host: "localhost", port: 5678 } }, { endpoint: { text: "localhost:5678" } }],
    [{ type: "go", mode: "remote", port: "2345" }, { endpoint: { text: "127.0.0.1:2345" } }],
    [{ type: "node" }, { endpoint: { text: "127.0.0.1:9229" } }],
    [{ type: "lldb", pid: "42" }, { pid: 42 }],
    [{ type: "cppvsdbg", processId: 42 }, { pid: 42 }],
    [
      { type: "cppdbg", request: "launch", miDebuggerServerAddress: "localhost:1234" },
      { endpoint: { text: "localhost:1234" } },
    ],
  ])("attaches by %j", async (fields, request) => {
    expect(await read({ request: "attach", ...fields })).toMatchObject({ request, effects: [] });
  });

  it.each([
    [{ type: "cppvsdbg", request: "attach" }, "no process id"],
    [{ type: "go", request: "attach", processId: variable("command:pickProcess") }, "processId"],
    [{ type: "cppdbg", pipeTransport: { pipeProgram: "ssh" } }, "pipeTransport"],
    [{ type: "cppdbg", coreDumpPath: "core" }, "coreDumpPath"],
    [{ type: "lldb", program: undefined, cargo: { args: "build" } }, "cargo"],
    [{ type: "node", program: undefined }, "nothing to launch"],
    [{ type: "go", args: ["a\0"] }, "args"],
    [{ type: "go", args: Array(1000).fill(ROOT.repeat(40)) }, "args"],
    [{ type: "constructor" }, "No engine"],
  ])("refuses case %#", (fields, why) => expect(read(fields)).rejects.toThrow(why));

  it("names what it leaves out, and hands none of it to the engine", async () => {
    const { request, remarks } = await read({
      type: "debugpy",
      preLaunchTask: "build",
      python: variable("command:python.interpreterPath"),
      debugAdapterPath: "other",
      envFile: "absent.env",
      console: "integratedTerminal",
      args: "< input.txt",
    });
    expect(request.options).toEqual({});
    for (const name of ["preLaunchTask", "interpreterPath", "debugAdapterPath", "absent.env", "no shell"])
      expect(remarks.join("\n")).toContain(name);
    expect(remarks).toHaveLength(5);
  });
});

describe("trust", () => {
  it.each([
    { type: "go", program: SHARE },
    { type: "go", cwd: SHARE },
    { type: "go", env: { GOFLAGS: "-toolexec=wrap" } },
    { type: "go", env: { CC: "wrap" } },
    { type: "go", buildFlags: "-toolexec=wrap" },
    { type: "go", buildFlags: ["-tags", "a", "-o", "b"] },
    { type: "go", request: "attach", host: "192.0.2.1", port: 1 },
    { type: "debugpy", python: "wrap" },
    { type: "debugpy", pathMappings: [{ localRoot: SHARE, remoteRoot: "." }] },
    { type: "lldb", initCommands: ["platform shell true"] },
    { type: "lldb-dap", exitCommands: ["?script print(1)"] },
    { type: "cppdbg", MIMode: "gdb", setupCommands: [{ text: "shell true" }] },
    { type: "cppdbg", MIMode: "gdb", setupCommands: [{ text: '-interpreter-exec console "shell true"' }] },
    { type: "node", runtimeExecutable: "wrap" },
    { type: "node", runtimeArgs: ["--inspect=0.0.0.0:9229"] },
    { type: "chrome", url: "http://localhost@192.0.2.1/" },
    { type: "chrome", url: "http://localhost", runtimeArgs: ["--renderer-cmd-prefix=wrap"] },
    { type: "chrome", url: "http://localhost", webRoot: SHARE },
  ])("counts %j as host", async (fields) => expect((await read(fields)).effects).toContain("host"));

  it.each([
    { type: "go", buildFlags: "-race -tags 'a b'" },
    { type: "lldb", postRunCommands: ["?image list"] },
    {
      type: "cppdbg",
      MIMode: "gdb",
      setupCommands: [{ text: "-enable-pretty-printing" }, { text: "-gdb-set disassembly-flavor intel" }],
    },
  ])("does not count %j as host", async (fields) => expect((await read(fields)).effects).not.toContain("host"));

  it("keeps the server's secrets out of variables and environment files", async () => {
    vi.stubEnv("SHOP_TOKEN", "hunter22");
    writeFileSync(join(workspace, ".env"), `B=${variable("SHOP_TOKEN")}`);
    const resolved = await read({
      type: "go",
      env: { A: variable("env:SHOP_TOKEN") },
      envFile: [".env", "/proc/self/environ"],
    });
    expect(resolved.request.env).toEqual({ A: "", B: "" });
    expect(resolved.remarks.join()).toContain("SHOP_TOKEN");
  });

  it.skipIf(process.platform === "win32")("asks for an envFile that leads out of the workspace", async () => {
    writeFileSync(join(scratch, "private"), "KEY=1");
    symlinkSync(join(scratch, "private"), join(workspace, "link.env"));
    expect(await read({ type: "go", envFile: "link.env" })).toMatchObject({ effects: ["host"], shownEnv: {} });
  });
});

describe("parsers", () => {
  const SEEDED = { seed: 8, numRuns: 200 };

  it("reads dotenv files", () => {
    const text = `# no\r\nexport A=1 # one\r\nB = "x\\n${variable("A")}"\nC='${variable("A")} #'\nD=\nE="two\nlines"\nF=C:\\new`;
    const expected = { A: "1", B: "x\n1", C: `${variable("A")} #`, D: "", E: "two\nlines", F: "C:\\new" };
    expect(parseEnvFile(text, () => "")).toEqual(expected);
  });

  it("gives back any quoted words and values", () => {
    const quotable = fc.string().filter((text) => !text.includes("'"));
    fc.assert(
      fc.property(fc.array(quotable), (parts) => {
        expect(splitWords(parts.map((part) => `'${part}'`).join(" ")).words).toEqual(parts);
        const file = parts.map((part, at) => `V${at}='${part}'`).join("\n");
        expect(Object.values(parseEnvFile(file, () => ""))).toEqual(parts);
      }),
      SEEDED,
    );
  });

  it("answers any value of any setting with a request or a clear error", async () => {
    const keys =
      "program args cwd env environment envFile request connect port setupCommands sourceMap buildFlags url linux";
    const fields = fc.dictionary(fc.constantFrom(...keys.split(" ")), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 });
    const type = fc.constantFrom("debugpy", "go", "lldb", "cppdbg", "node", "chrome");
    await fc.assert(
      fc.asyncProperty(type, fields, async (type, fields) => {
        const outcome = await read({ type, ...fields }).then(
          ({ request }) => request.kind,
          (error) => error.code,
        );
        expect(["launch", "attach", "INVALID_ARGUMENT"]).toContain(outcome);
      }),
      SEEDED,
    );
  });
});

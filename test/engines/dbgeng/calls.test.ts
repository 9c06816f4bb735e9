// debug_trace with calls, on programs with no symbols.
import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { framesOf, stateOf } from "../../contract/replies.ts";
import { approve, fixture, startServer, type TestServer } from "../../support/client.ts";
import { temporaryFolder } from "../../support/dump-files.ts";
import { buildProgram } from "../../support/programs.ts";
import { fxcFor } from "../../support/tools.ts";
import { windowsPath } from "../../support/windows-server.ts";
import { PATIENT } from "./live-program.ts";

const GROUPS = ["file", "registry", "process", "memory", "network", "library"];
const { fresh } = temporaryFolder();
let server: TestServer;
beforeAll(async () => {
  server = await startServer({ elicit: approve });
});
afterEach(() => server.call("debug_close"));
afterAll(() => server.close());

const ok = (tool: string, args = {}) => server.ok(`debug_${tool}`, { ...PATIENT, ...args });
/** Without the callers' offsets and the handles' values. */
const plain = (rows: string[]) => rows.map((row) => row.replace(/(exe)\+0x\w+/, "$1").replace(/0x\w+(?=<)/g, ""));

async function stripped(arch: string) {
  const program = join(fresh(), "calls.exe");
  copyFileSync((await buildProgram({ sources: [fixture("windows/calls.c")], arch, flags: ["-s"] })).path, program);
  return program;
}

async function traced(program: string, args: string[], calls: string[], launch = {}, trace = {}) {
  await ok("launch", { program, args, stop_on_entry: true, ...launch });
  return ok("trace", { calls, ...trace });
}

describe.each(["x64", "x86"])("on %s", (arch) => {
  let program: string;
  beforeAll(async () => {
    program = await stripped(arch);
  });

  test("one call gives a summary, and then the calls of a program and its child in order", async () => {
    const folder = windowsPath(fresh());
    const reply = await traced(program, ["touch", folder], GROUPS, { follow_children: true });
    const rows = plain(reply.body).map((row) => row.replace(/test \d+/g, "test").replace(/= 0x\w+ from/, "= H from"));
    const [note, key] = [`${folder}\\note.txt`, "HKCU\\Software\\Ringside test"];
    expect(stateOf(reply)).toBe("exited: 3");
    expect(rows.slice(0, 6)).toEqual([
      `file ${note}: opened for writing, written, deleted`,
      expect.stringMatching(/^file C:\\café\\n.*untrusted.*: not opened$/),
      "file from the child: not queried",
      `key ${key}: created, deleted`,
      `key ${key}\\Mark: written`,
      `process "${windowsPath(program)}" child: started`,
    ]);
    const first = rows.findIndex((row) => row.startsWith("CreateFileA"));
    expect(rows.slice(first, first + 10)).toEqual([
      `CreateFileA(path="${note}", access=GENERIC_WRITE, share=FILE_SHARE_READ, disposition=CREATE_ALWAYS, flags=FILE_ATTRIBUTE_HIDDEN) = H from calls.exe`,
      `WriteFile(file=<${note}>, data="first", size=5, written=5) = TRUE from calls.exe x20, the first shown`,
      `CloseHandle(handle=<${note}>) = TRUE from calls.exe`,
      `DeleteFileA(path="${note}") = TRUE from calls.exe`,
      expect.stringMatching(/^CreateFileW\(.* = -1, error 123 ERROR_INVALID_NAME from calls.exe$/),
      `RegCreateKeyExW(key=HKCU, name="Software\\Ringside test", options=0x1, access=KEY_WRITE, opened=<${key}>) = 0 from calls.exe`,
      `RegSetValueExW(key=<${key}>, value="Mark", type=REG_SZ, data="here", size=10) = 0 from calls.exe`,
      `RegCloseKey(key=<${key}>) = 0 from calls.exe`,
      'RegDeleteKeyW(key=HKCU, name="Software\\Ringside test") = 0 from calls.exe',
      "VirtualAlloc(size=0x20000, type=MEM_COMMIT|MEM_RESERVE, protect=PAGE_EXECUTE_READWRITE) = H from calls.exe",
    ]);
    expect(rows.join("\n")).toMatch(/process=pid (\d+)\) = TRUE.*^pid \1, thread \d+:$.*"from the child"/ms);
    expect(reply.notes.join()).toMatch(/Folded: \d+ calls/);
  });

  test("a library that loads later is traced, and a socket shows its endpoint", async () => {
    const rows = plain((await traced(program, ["talk"], ["network"])).body).join("\n");
    expect(rows).toMatch(/^endpoint 127\.0\.0\.1:[1-9]\d*: connected, sent$/m);
    expect(rows).toMatch(/^send\(socket=<127\.0\.0\.1:\d+>, data=<010203>, size=3\) = 3 from/m);
    expect(rows).toMatch(/^recv\(socket=0x\w+, data=<010203>, size=8\) = 3 from/m);
  });

  test("any export is traced with raw arguments: forwarded, loaded twice or matched beside data", async () => {
    const reply = await traced(
      program,
      ["reload"],
      ["kernel32!heapalloc", "version!Get*SizeA", "msvcrt!_*env*", "Nowhere"],
    );
    const own = reply.body
      .filter((row) => /from calls\.exe\+\w+( x\d+.*)?$/.test(row))
      .map((row) => row.replace(/\) = .*/, ""));
    expect(own).toEqual(
      ["0x1234", "0x1235"].flatMap((size) => [
        expect.stringMatching(/^GetFileVersionInfoSizeA\(0x\w+, 0x0, /),
        expect.stringMatching(new RegExp(`^HeapAlloc\\(0x\\w+, 0x0, ${size}, `)),
      ]),
    );
    expect([stateOf(reply), reply.notes[1]]).toEqual(["exited: 3", expect.stringContaining('for ["Nowhere"]')]);
  });

  test("the program's callback is not folded, and a call that a long jump leaves hides no later one", async () => {
    const { body } = await traced(program, ["jump"], ["EnumSystemLocalesEx", "GetFileAttributes"]);
    expect(body.slice(1).map((row) => row.replace(/\(.*\)| from calls.*|, error.*/g, ""))).toEqual([
      "EnumSystemLocalesEx has not returned",
      "GetFileAttributesA = -1",
      "EnumSystemLocalesEx has not returned",
      "GetFileAttributesA = -1",
    ]);
  });
});

describe("beside other work", () => {
  let program: string;
  beforeAll(async () => {
    program = await stripped("x64");
  });

  test("no call of four threads is lost", async () => {
    const reply = await traced(program, ["threads"], ["GetFileAttributesA"]);
    const times = reply.body.filter((row) => row.startsWith("Get")).map((row) => row.split(" ").at(-1));
    expect([stateOf(reply), times]).toEqual(["exited: 3", Array(4).fill("x100")]);
  });

  test("nor is a hit of an ordinary breakpoint, and none is counted twice", async () => {
    await ok("launch", { program, args: ["threads"], stop_on_entry: true });
    const { notes } = await ok("trace", { at: ["kernelbase!GetFileAttributesA"], max_hits: 1000 });
    expect(notes[0]).toBe("The trace has ended with 400 hits.");
  });

  test("max_hits stops after that call's return, and a breakpoint at a traced function still stops", async () => {
    const reply = await traced(program, ["until", "absent"], ["GetFileAttributesA"], {}, { max_hits: 3 });
    expect(stateOf(reply)).toBe("stopped: trace");
    expect(reply.body.at(-1)).toContain(`from ${framesOf(reply.body)[0]} x3`);
    await ok("breakpoints", { at: ["kernel32!GetFileAttributesA"], hit: "2" });
    const second = await ok("trace", { calls: ["GetFileAttributesA"] });
    expect([stateOf(second), second.notes[0]]).toEqual(["stopped: breakpoint 1", "The trace has ended with 2 calls."]);
  });

  test("a busy trace can be waited for and paused, and the program outlives being released in it", async () => {
    const signal = join(fresh(), "signal");
    const first = await traced(program, ["until", windowsPath(signal)], ["file"], {}, { timeout_ms: 500 });
    expect(first.notes[0]).toContain("It traces on");
    await ok("pause");
    const calls = (reply) => Number(/(\d+) calls/.exec(reply.notes[0])[1]);
    expect(calls(await ok("trace"))).toBeGreaterThanOrEqual(calls(first));
    await ok("trace", { calls: ["file"], timeout_ms: 500 });
    await server.ok("debug_close", { target: "resume" });
    writeFileSync(signal, "");
    await expect.poll(() => existsSync(signal), { timeout: 30_000 }).toBe(false);
  });

  test("a pause that comes while the engine still writes a trace's breakpoints leaves the program alive", async () => {
    const signal = join(fresh(), "signal");
    await traced(program, ["until", windowsPath(signal)], ["ntdll!Rtl*", "kernelbase!*"], {}, { timeout_ms: 0 });
    expect(stateOf(await ok("pause"))).toBe("stopped: pause");
    await ok("trace");
    writeFileSync(signal, "");
    expect(stateOf(await ok("continue"))).toBe("exited: 3");
  });

  test("a wildcard that matches too much, or a list in one text, is refused and the program stays", async () => {
    await ok("launch", { program, args: ["none"], stop_on_entry: true });
    expect((await server.call("debug_trace", { calls: ["*"] })).text).toContain("at most 2000 functions");
    expect((await server.call("debug_trace", { calls: ["file, registry"] })).text).toContain("is not one name");
    expect(stateOf(await ok("continue"))).toBe("exited: 3");
  });
});

test("Microsoft's shader compiler is seen to read its source and write what it compiled", async () => {
  const [source, output] = [windowsPath(fixture("windows/blur.hlsl")), join(fresh(), "blur.cso")];
  const reply = await traced(
    fxcFor("x64"),
    ["/T", "ps_5_0", "/Fo", windowsPath(output), source],
    ["file", "D3DCompile*"],
  );
  expect(reply.body.slice(0, 2)).toEqual([
    `file ${windowsPath(output)}: opened for writing, written`,
    `file ${source}: opened, read`,
  ]);
  const size = (path: string) => readFileSync(path).length;
  expect(reply.text).toContain(`, 0x${size(fixture("windows/blur.hlsl")).toString(16)}, `);
  expect(reply.text).toContain(`size=${size(output)}, written=${size(output)}) = TRUE`);
});

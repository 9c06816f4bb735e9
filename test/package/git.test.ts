import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { CHECKOUT, RINGSIDE_HOME, startServer } from "../support/client.ts";
import { ADDON, copySources, install, output, scratchFolder } from "./npm.ts";

const scratch = scratchFolder();
const project = join(scratch, "user");
const command = join(project, "node_modules", ".bin", "ringside-mcp");
const source = join(scratch, "source");
const COMPILER = /^x86_64-w64-mingw32-/;
let installed = "";

/** A folder with every program on PATH but the cross compiler. With `script`, that stands in for it. */
function pathWithoutCompiler(name: string, script?: string): string {
  const bin = join(scratch, name);
  mkdirSync(bin);
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => existsSync(folder));
  // Reversed, so that the first on PATH wins.
  const programs = new Map(folders.reverse().flatMap((folder) => readdirSync(folder).map((file) => [file, folder])));
  for (const [file, folder] of programs)
    if (!COMPILER.test(file)) symlinkSync(join(folder, file), join(bin, file));
    else if (script) writeFileSync(join(bin, file), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return bin;
}

beforeAll(async () => {
  await copySources(source);
  const git = ["git", "-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], ["commit", "--quiet", "-m", "Copy"]])
    await output(source, [...git, ...args]);
  // The engine's headers are there, so the build of the addon is tried.
  const env = { RINGSIDE_HOME, PATH: pathWithoutCompiler("bin") };
  installed = await install(project, [`git+${pathToFileURL(source)}`], env);
  symlinkSync(join(CHECKOUT, "node_modules"), join(source, "node_modules"));
}, 300_000);

test("installed from git without a compiler, it finds why a Node program crashes", async () => {
  const program = join(project, "order.cjs");
  cpSync(join(CHECKOUT, "examples", "crash", "order.cjs"), program);
  const server = await startServer({ command: [command], cwd: project, roots: [project] });
  onTestFinished(() => server.close());
  expect((await server.ok("debug_launch", { program, timeout_ms: 60_000 })).text).toMatch(/^#0 .*order\.cjs:\d+/m);
  expect((await server.ok("debug_evaluate", { expressions: ["item.code"] })).text).toMatch(/^item\.code = ".+"/m);
});

test("its doctor says how to get the addon", async () => {
  expect(existsSync(join(installed, ADDON))).toBe(false);
  const report = await output(project, [command, "doctor"], { RINGSIDE_HOME });
  expect(report).toMatch(/addon is missing.*npm run package/s);
});

test.each([
  ["without the engine's headers", () => ({ RINGSIDE_HOME: join(scratch, "empty") }), /^$/],
  [
    "with a compiler that fails",
    () => ({ RINGSIDE_HOME, PATH: pathWithoutCompiler("failing", "echo out of order >&2; exit 1") }),
    /out of order.*Going on without the addon/s,
  ],
])("%s, what npm runs in a git install still makes the bundle", async (_, env, said) => {
  rmSync(join(source, "dist"), { recursive: true, force: true });
  expect(await output(source, ["sh", "-c", "npm run --silent prepare 2>&1"], env())).toMatch(said);
  expect([join("dist", "ringside-mcp.js"), ADDON].map((file) => existsSync(join(source, file)))).toEqual([true, false]);
});

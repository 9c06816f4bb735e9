import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { CHECKOUT, RINGSIDE_HOME, startServer } from "../support/client.ts";
import { ADDON, copySources, install, output, scratchFolder } from "./npm.ts";

const scratch = scratchFolder();
const project = join(scratch, "user");
const command = join(project, "node_modules", ".bin", "ringside-mcp");
let installed = "";

beforeAll(async () => {
  const source = join(scratch, "source");
  await copySources(source);
  const git = ["git", "-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], ["commit", "--quiet", "-m", "Copy"]])
    await output(source, [...git, ...args]);
  // As on a new machine, the engine's headers are absent, so no compiler is run.
  installed = await install(project, [`git+${pathToFileURL(source)}`], { RINGSIDE_HOME: join(scratch, "empty") });
}, 300_000);

test("installed from git without the addon, it finds why a Node program crashes", async () => {
  const program = join(project, "order.cjs");
  cpSync(join(CHECKOUT, "examples", "crash", "order.cjs"), program);
  const server = await startServer({ command: [command], cwd: project, roots: [project] });
  onTestFinished(() => server.close());
  expect((await server.ok("debug_launch", { program, timeout_ms: 60_000 })).text).toMatch(/^#0 .*order\.cjs:\d+/m);
  expect((await server.ok("debug_evaluate", { expressions: ["item.code"] })).text).toMatch(/^item\.code = ".+"/m);
});

test("its doctor says how to get the addon", async () => {
  expect(existsSync(join(installed, ADDON))).toBe(false);
  const report = await output(project, [command, "doctor"], { RINGSIDE_HOME }).catch(
    ({ stdout, stderr }) => stdout + stderr,
  );
  expect(report).toMatch(/addon/);
  expect(report).toMatch(/npm run (?:build:addon|package)/);
});

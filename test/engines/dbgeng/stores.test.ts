import { once } from "node:events";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { onceOpen } from "../../contract/replies.ts";
import { startServer } from "../../support/client.ts";
import { buildProgram, crashDump, DUMP_ON_CRASH, ORDER_SOURCE } from "../../support/programs.ts";

const scratch = mkdtempSync(join(tmpdir(), "ringside-stores-"));
const newFolder = () => mkdtempSync(join(scratch, "f"));
const NAMED = /#0 sell order\.c:\d+/;
let pdb;
let image;
let dump;
let built;

beforeAll(async () => {
  const program = await buildProgram({ sources: [ORDER_SOURCE, DUMP_ON_CRASH] });
  [pdb, image] = [readFileSync(program.pdb), readFileSync(program.path)];
  built = program.path;
  // A copy that is run and deleted, so that the path in the dump leads nowhere.
  const folder = newFolder();
  copyFileSync(program.path, join(folder, "order.exe"));
  dump = join(newFolder(), "order.dmp");
  copyFileSync(await crashDump({ ...program, folder, path: join(folder, "order.exe") }), dump);
  rmSync(folder, { recursive: true });
});
afterAll(() => rmSync(scratch, { recursive: true }));

/** A loopback store, whose files are bytes or functions that answer for them, by file name. */
async function store(files) {
  const asked = [];
  const server = createServer((request, response) => {
    const name = request.url.split("/").at(-1);
    asked.push(name);
    if (typeof files[name] === "function") files[name](response);
    else response.writeHead(files[name] ? 200 : 404).end(files[name]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const cache = newFolder();
  return { asked, cache, server, path: `srv*${cache}*http://127.0.0.1:${server.address().port}` };
}

async function serverWith(options) {
  const server = await startServer({
    ...options,
    env: { NO_PROXY: "127.0.0.1", no_proxy: "127.0.0.1", ...options.env },
  });
  onTestFinished(() => server.close());
  return server;
}

const cachedFiles = (cache) =>
  readdirSync(cache, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());

test("the files of the modules on the stack come from the store of _NT_SYMBOL_PATH, into WinDbg's layout", async () => {
  const { path, asked, cache } = await store({ "order.pdb": pdb, "order.exe": image });
  const server = await serverWith({ env: { _NT_SYMBOL_PATH: path } });
  const { text } = await server.ok("debug_open_dump", { path: dump });
  expect(text).toMatch(NAMED);
  expect(text).toContain("product = 0x0");
  const [id] = readdirSync(join(cache, "order.pdb"));
  expect(existsSync(join(cache, "order.pdb", id, "order.pdb"))).toBe(true);
  expect((await server.ok("debug_modules")).text).toContain("msvcrt.dll");
  expect(asked.filter((name) => /msvcrt/.test(name))).toEqual([]);
  expect((await server.ok("debug_modules", { match: "order" })).text).toContain(join(cache, "order.pdb", id));
});

test("at the deadline the triage comes without a slow file, and a later call picks it up", async () => {
  const held = [];
  const hold = (response) => {
    response.writeHead(200, { "content-length": pdb.length }).write(pdb.subarray(0, 100));
    held.push(response);
  };
  const server = await serverWith({ flags: ["--symbols", (await store({ "order.pdb": hold })).path] });
  const { text } = await onceOpen(server, server.ok("debug_open_dump", { path: dump, timeout_ms: 100 }));
  expect(text).toContain("#0 order.exe+0x");
  expect(text).toContain("still downloading");

  await vi.waitUntil(() => held.length > 0, 60_000);
  // Only the progress notification lets the download end.
  const onprogress = ({ message }) => {
    if (!held[0].writableEnded && /Fetching symbols/.test(message)) held[0].end(pdb.subarray(100));
  };
  const later = await server.ok("debug_snapshot", { timeout_ms: 45_000 }, { onprogress });
  expect(later.text).toMatch(NAMED);
  expect(later.text).not.toContain("still downloading");
});

test("a wrong, truncated or absent store costs only the symbols, and debug_modules says why", async () => {
  const other = await buildProgram({ sources: [ORDER_SOURCE, DUMP_ON_CRASH], optimise: true });
  const cut = (response) =>
    response.writeHead(200, { "content-length": pdb.length }).write(pdb.subarray(0, 5000), () => response.destroy());
  const stores = [
    await store({ "order.pdb": readFileSync(other.pdb) }),
    await store({ "order.pdb": cut }),
    await store({}),
  ];
  stores[2].server.close();
  const server = await serverWith({ flags: ["--symbols", stores.map(({ path }) => path).join(";")] });
  expect((await server.ok("debug_open_dump", { path: dump })).text).toContain("#0 order.exe+0x");
  const notes = (await server.ok("debug_modules", { match: "order" })).body;
  const about = ({ path }) => notes.filter((note) => note.includes(path.split("*")[2])).join("\n");
  expect(about(stores[0])).toMatch(/another build|rejected/);
  expect(about(stores[1])).toMatch(/broke off/);
  expect(about(stores[2])).toMatch(/refused/i);
  expect(stores.flatMap(({ cache }) => cachedFiles(cache))).toEqual([]);
});

test("a store that only the caller names is not asked without a person's yes", async () => {
  const { path, asked } = await store({ "order.pdb": pdb });
  const server = await serverWith({});
  expect((await server.fails("debug_open_dump", { path: dump, symbols: path })).code).toBe("NOT_CONFIRMED");
  expect((await server.ok("debug_open_dump", { path: dump, program: built })).notes.join()).toContain(
    "--symbols microsoft",
  );
  expect(asked).toEqual([]);
});

test("the engine's own symbol path names no store", async () => {
  const server = await serverWith({ flags: ["--allow", "host"] });
  await server.ok("debug_open_dump", { path: dump });
  const { text } = await server.ok("debug_command", { command: ".sympath" });
  expect(text).toContain("Symbol search path is");
  expect(text).not.toMatch(/srv\*/i);
});

test("source from another checkout is matched, and a changed file is called another version", async () => {
  const [symbols, root] = [newFolder(), newFolder()];
  writeFileSync(join(symbols, "order.pdb"), pdb);
  mkdirSync(join(root, "crash"));
  const [file, source] = [join(root, "crash", "order.c"), readFileSync(ORDER_SOURCE, "utf8")];
  writeFileSync(file, source.replaceAll("\n", "\r\n"));
  const server = await serverWith({ flags: ["--symbols", symbols], roots: [root], cwd: root });
  const { text } = await server.ok("debug_open_dump", { path: dump });
  expect(text).toContain(`source: ${file}`);
  expect(text).not.toContain("not the version");
  writeFileSync(file, `// One more line\n${source}`);
  for (const [tool, args] of [["debug_snapshot"], ["debug_source"], ["debug_source", { file }]])
    expect((await server.ok(tool, args)).notes.join()).toContain("not the version that was compiled");
});

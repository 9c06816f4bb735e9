// What every engine owes on a stopped target.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { approve, type Reply, startServer, type TestServer, WITH_SPARE } from "../support/client.ts";
import { temporaryFolder } from "../support/dump-files.ts";
import type { InFrame, StoppedDescription } from "./description.ts";
import {
  expectLines,
  expectShown,
  expectSource,
  expectValues,
  framesOf,
  isFrame,
  namesOf,
  stateOf,
  variableOf,
} from "./replies.ts";

const CALL_NEEDING = {
  memory: ["debug_memory", { address: "0x1000" }],
  registers: ["debug_registers", {}],
  disassembly: ["debug_disassemble", {}],
  commands: ["debug_command", { command: "help" }],
  execution: ["debug_continue", {}],
  breakpoints: ["debug_breakpoints", { at: ["main"] }],
  writeVariable: ["debug_write", { kind: "variable", target: "x", value: "1" }],
  stdin: ["debug_write", { kind: "stdin", value: "x" }],
} as const;

export function stoppedContract(subject: StoppedDescription): void {
  const { frames, otherThread, nested, list, evaluations, memory, registers, command } = subject;
  const [top] = frames;
  const has = (name) => subject.capabilities.includes(name);

  describe(`${subject.name}, stopped`, () => {
    let server: TestServer;
    let opened: Reply;
    let above = 0;
    const { fresh } = temporaryFolder();
    beforeAll(async () => {
      const { tool, args } = await subject.open();
      server = await startServer({
        elicit: approve,
        ...subject.server,
        env: { ...WITH_SPARE, ...subject.server?.env },
      });
      opened = await server.ok(tool, { ...args, timeout_ms: 45_000 });
      if (subject.belowRuntime) above = framesOf(opened.body).findIndex((row) => !row.startsWith("runtime."));
    });
    afterAll(() => server?.close());

    const refOf = async ({ frame, expression }: InFrame) =>
      variableOf(await server.ok("debug_evaluate", { frame: above + frame, expressions: [expression] }), expression)
        .ref;
    const register = async (name: string, frame = 0) =>
      BigInt(variableOf(await server.ok("debug_registers", { frame, names: [name] }), name).value);

    test("the opening call gives the cause, the stack, the source and the locals", () => {
      expect(stateOf(opened)).toBe(`stopped: ${subject.reason}`);
      expectLines(opened, subject.triage);
      const rows = framesOf(opened.body).slice(above);
      expect(
        frames.filter((frame, index) => !isFrame(rows[index], frame)),
        opened.text,
      ).toEqual([]);
      expectShown(opened, top);
    });

    test("a snapshot shows any frame, and leaves the default where it was", async () => {
      for (const [frame, expected] of frames.entries())
        expectShown(await server.ok("debug_snapshot", { frame: above + frame }), expected);
      expectShown(await server.ok("debug_snapshot"), top);
    });

    test.skipIf(!otherThread)("a snapshot lists all threads and shows any of them", async () => {
      const { body, text } = await server.ok("debug_snapshot", { all_threads: true });
      const rowOf = (frame) => body.findIndex((line) => isFrame(framesOf([line])[0], frame));
      const threadOf = (frame) => body.slice(0, rowOf(frame)).findLast((line) => line.startsWith("thread "));
      expect(Math.min(rowOf(top), rowOf(otherThread)), text).toBeGreaterThan(0);
      expect(threadOf(otherThread)).not.toBe(threadOf(top));
      const thread = Number(threadOf(otherThread).match(/\d+/)[0]);
      const frame = Number(body[rowOf(otherThread)].match(/\d+/)[0]);
      expectShown(await server.ok("debug_snapshot", { thread, frame }), otherThread);
      expectShown(await server.ok("debug_snapshot"), top);
    });

    test("a thread, frame or ref that does not exist is named as such", async () => {
      expect((await server.fails("debug_snapshot", { thread: 987_654_321 })).code).toBe("NO_SUCH_THREAD");
      expect((await server.fails("debug_snapshot", { frame: 9000 })).code).toBe("NO_SUCH_FRAME");
      expect((await server.fails("debug_inspect", { ref: "@987654" })).code).toBe("INVALID_ARGUMENT");
    });

    test.skipIf(!nested)("refs lead down through nested values", async () => {
      let ref = await refOf(nested);
      let page: Reply;
      for (const name of nested.path) {
        page = await server.ok("debug_inspect", { ref });
        ref = variableOf(page, name).ref;
      }
      expectValues(page, { [nested.path.at(-1)]: nested.value });
    });

    test.skipIf(!list)("children come in pages", async () => {
      const ref = await refOf(list);
      const first = await server.ok("debug_inspect", { ref, count: 2 });
      expect(namesOf(first)).toEqual(list.children.slice(0, 2));
      expect(first.notes.join()).toContain(`more of ${list.children.length}`);
      expect(namesOf(await server.ok("debug_inspect", { ref, offset: 2 }))).toEqual(list.children.slice(2));
      expect((await server.ok("debug_inspect", { ref, offset: list.children.length })).body).toEqual([]);
    });

    test.each(evaluations)("$expression has its value in frame $frame", async ({ frame, expression, value }) => {
      expectValues(await server.ok("debug_evaluate", { frame: above + frame, expressions: [expression] }), {
        [expression]: value,
      });
    });

    test("each expression has its own result or error, and numbers are decimal", async () => {
      const reply = await server.ok("debug_evaluate", { expressions: ["no_such_name", "10 + 0x10", "1 +"] });
      expect(reply.body).toEqual([
        expect.stringMatching(/^no_such_name failed: ./),
        "10 + 0x10 = 26",
        expect.stringMatching(/^1 \+ failed: ./),
      ]);
    });

    test.runIf("line" in top)("source is given around a frame, or by file and line", async () => {
      expectSource(await server.ok("debug_source"), top);
      const reply = await server.ok("debug_source", { file: basename(top.file), line: 1, count: 1 });
      expect(reply.body.at(-1)).toBe(`  1  ${readFileSync(top.file, "utf8").split("\n")[0].trimEnd()}`);
      expect((await server.fails("debug_source", { file: "no-such-file.txt" })).code).toBe("SOURCE_UNAVAILABLE");
    });

    test("modules are listed and matched, with their symbol status", async () => {
      const { name, symbols } = subject.module;
      const all = await server.ok("debug_modules");
      expect(all.body.find((line) => line.startsWith(`${name} `))).toContain(`symbols: ${symbols}`);
      const matched = await server.ok("debug_modules", { match: name });
      expect(matched.body.filter((line) => !line.startsWith(" "))).toEqual([expect.stringContaining(name)]);
    });

    test("threads are listed, with the one that stopped marked", async () => {
      const { body, notes } = await server.ok("debug_list", { what: "threads" });
      expect(body.filter((line) => line.includes("(current)"))).toHaveLength(1);
      expect(notes[0]).toMatch(new RegExp(`^${body.length} threads?\\.$`));
    });

    test.runIf(has("memory"))("memory is read at an expression or a number, and searched", async () => {
      const { frame, expression, text } = memory;
      const { body } = await server.ok("debug_memory", {
        frame: above + frame,
        address: expression,
        size: text.length,
      });
      const [address, bytes] = body[0].split("  ");
      expect(Buffer.from(bytes.replaceAll(" ", ""), "hex").toString()).toBe(text);
      expect((await server.ok("debug_memory", { address, size: text.length })).body).toEqual(body);

      const find = JSON.stringify(text);
      const search = async (args) => (await server.ok("debug_memory", { find, ...args })).body;
      if (memory.searchNeedsSize) expect((await server.fails("debug_memory", { find })).code).toBe("INVALID_ARGUMENT");
      else expect(await search({ timeout_ms: 45_000 })).toContain(address);
      expect(await search({ address, size: text.length })).toEqual([address]);
      expect(await search({ address, size: text.length - 1 })).toEqual([]);
    });

    const located = async () => {
      const place = { frame: above + memory.frame, address: memory.expression };
      return (await server.ok("debug_memory", place)).body[0].split("  ")[0];
    };

    test.runIf(has("memory"))("a range of memory is saved to a new file, and never over an old one", async () => {
      const args = { address: await located(), size: memory.text.length, save: join(fresh(), "range") };
      await server.ok("debug_memory", args);
      expect((await server.fails("debug_memory", { ...args, size: 1 })).text).toContain("it exists");
      expect(readFileSync(args.save, "utf8")).toBe(memory.text);
    });

    test.runIf(has("memory") && !memory?.lacksMap)("a region of the map holds that memory", async () => {
      const address = BigInt(await located());
      const ranges = [];
      for (let page = await server.ok("debug_list", { what: "regions" }); page; ) {
        ranges.push(...page.body.map((row) => row.split(" ")[0].split("-").map(BigInt)));
        const cursor = /\bp\d+\.\d+/.exec(page.notes.join())?.[0];
        page = cursor && (await server.ok("debug_more", { cursor }));
      }
      expect(ranges.filter(([start, end]) => start <= address && address < end)).toHaveLength(1);
    });

    test.runIf(has("memory"))("memory that is not there is an error", async () => {
      expect((await server.fails("debug_memory", { address: "0x8" })).code).toBe("MEMORY_UNAVAILABLE");
    });

    test.runIf(has("registers"))("registers are those of the frame", async () => {
      const { instruction, stack } = registers;
      expect(namesOf(await server.ok("debug_registers"))).toEqual(expect.arrayContaining([instruction, stack]));
      expect(await register(stack, 1)).toBeGreaterThan(await register(stack));
      expect(await register(instruction, 1)).not.toBe(await register(instruction));
      expect((await server.fails("debug_registers", { names: ["nonesuch"] })).code).toBe("INVALID_ARGUMENT");
    });

    test.runIf(has("disassembly"))("disassembly starts at the current instruction, or at a symbol", async () => {
      const { body } = await server.ok("debug_disassemble", { count: 3 });
      const rows = body.map((line) => line.match(/^(.) (0x\w+) {2}(\w+) {2}\S/).slice(1));
      expect(rows.map(([mark]) => mark)).toEqual([">", " ", " "]);
      expect(BigInt(rows[0][1])).toBe(await register(registers.instruction));
      expect(BigInt(rows[1][1]) - BigInt(rows[0][1])).toBe(BigInt(rows[0][2].length / 2));
      const named = await server.ok("debug_disassemble", { address: subject.symbol ?? top.function, count: 1 });
      if (subject.bareDisassembly)
        return expect(named.body).toEqual([expect.stringContaining(`; ${basename(top.file)}:`)]);
      expect(named.body).toEqual([expect.stringMatching(new RegExp(`; \\S+!${top.function}( |$)`))]);
    });

    test.runIf(has("commands"))("a command's output comes back, and the snapshot stays the same", async () => {
      expectLines(await server.ok("debug_command", { command: command.text }), [command.output]);
      expectShown(await server.ok("debug_snapshot"), top);
    });

    for (const [capability, [tool, args]] of Object.entries(CALL_NEEDING).filter(([name]) => !has(name)))
      test(`without ${capability}, ${tool} says that it is unsupported`, async () => {
        expect((await server.fails(tool, args)).code).toBe("UNSUPPORTED");
      });

    test("closing ends the session", async () => {
      expect(stateOf(await server.ok("debug_close"))).toBe("closed");
      expect((await server.fails("debug_snapshot")).code).toBe("NO_SESSION");
    });
  });
}

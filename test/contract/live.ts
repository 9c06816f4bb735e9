// What every engine owes on a program that it launches.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { approve, type Reply, startServer, type TestServer, WITH_SPARE } from "../support/client.ts";
import type { Line, LiveDescription } from "./description.ts";
import {
  expectLines,
  expectShown,
  expectValues,
  framesOf,
  locationOf,
  namesOf,
  outputOf,
  stateOf,
  variableOf,
} from "./replies.ts";

/** For calls that must reach a stop, however loaded the machine is. */
const PATIENT = { timeout_ms: 45_000 };
const POLLING = { timeout: 45_000, interval: 20 };

export function liveContract(subject: LiveDescription): void {
  const { loop, callee, results, printed, crash, waiting, global, scratchRegister, lateModule } = subject;
  const { counter, result, sum } = subject.names;
  const { attached } = subject;
  const stream = attached?.stream ?? "stdout";
  const has = (name) => subject.capabilities.includes(name);

  describe(`${subject.name}, live`, () => {
    let server: TestServer;
    let program: Record<string, unknown>;
    /** In a session that the tests share, breakpoints' numbers go on from those of earlier tests. */
    let earlierIds = 0;
    const id = (nth: number) => earlierIds + nth;
    beforeAll(async () => {
      program = await subject.launch();
      server = await startServer({
        elicit: approve,
        ...subject.server,
        env: { ...WITH_SPARE, ...subject.server?.env },
      });
      if (attached) await server.ok("debug_attach", { ...program, ...PATIENT });
    });
    afterEach(async () => {
      if (attached) return;
      for (const row of (await server.ok("debug_sessions")).body)
        await server.ok("debug_close", { session: row.split(" ")[0] });
    });
    afterAll(() => server?.close());

    const launch = (args = {}) =>
      attached ? restart(args) : server.ok("debug_launch", { ...program, ...PATIENT, ...args });
    const launchTo = (line: Line) => launch({ break_at: [locationOf(line)] });
    const resume = (args = {}) => server.ok("debug_continue", { ...PATIENT, ...args });
    const step = (args = {}) => server.ok("debug_step", { ...PATIENT, ...args });
    const breakpoints = (args) => server.ok("debug_breakpoints", args);
    const output = async (stream: string) => outputOf(await server.ok("debug_output"), stream);
    const evaluate = async (expression: string) =>
      variableOf(await server.ok("debug_evaluate", { expressions: [expression] }), expression).value;

    /** Does for an attached target what debug_launch does. */
    async function restart({ args = [], break_at = undefined, stop_on_entry = false, ...waits }) {
      await server.ok("debug_pause", PATIENT);
      earlierIds = Number((await breakpoints({ at: [callee.function] })).body[0].match(/\d+/)[0]);
      await breakpoints({ action: "clear" });
      await attached.rewind(server, args);
      if (break_at) await breakpoints({ at: break_at });
      return stop_on_entry ? server.ok("debug_snapshot") : resume(waits);
    }
    /** Stops at the line's first pass, and leaves no breakpoint there. */
    async function arriveAt(line: Line) {
      await launchTo(line);
      await breakpoints({ action: "clear" });
    }
    /** Runs from the entry with one breakpoint in the loop. */
    async function runWith(breakpoint) {
      await launch({ stop_on_entry: true });
      await breakpoints({ at: [locationOf(loop.add)], ...breakpoint });
      return resume();
    }
    async function launchWaiting() {
      // A debugger that is slow to start is still opening when the call answers.
      expect(stateOf(await launch({ args: waiting.args, timeout_ms: 0 }))).toMatch(/^(?:running|waiting)$/);
      await expect.poll(async () => stateOf(await server.ok("debug_wait", { timeout_ms: 0 })), POLLING).toBe("running");
      await expect.poll(() => output(stream), POLLING).toContain(waiting.prompt);
    }
    function expectStop(reply: Reply, reason: string, at: Line, locals = {}) {
      expect(stateOf(reply), reply.text).toBe(`stopped: ${reason}`);
      expectShown(reply, { ...at, locals });
    }
    const expectCrash = (reply: Reply) => expectStop(reply, attached?.reason ?? "exception", crash.at);

    test("one call launches, runs to a line and shows it; each later pass stops again", async () => {
      expectStop(await launchTo(loop.add), `breakpoint ${id(1)}`, loop.add, {
        [counter]: "0",
        [result]: `${results[0]}`,
      });
      const second = await resume();
      expectStop(second, `breakpoint ${id(1)}`, loop.add, { [counter]: "1", [sum]: `${results[0]}` });
      expect((await breakpoints({ action: "list" })).body).toEqual([expect.stringContaining("2 hits")]);
    });

    test("a function breakpoint stops in the function, above its caller", async () => {
      const reply = await launch({ break_at: [callee.function] });
      expect(stateOf(reply)).toBe(`stopped: breakpoint ${id(1)}`);
      const [inner, outer] = framesOf(reply.body);
      expect(inner.split(" ")[0]).toBe(callee.function);
      expect(outer).toBe(`${loop.call.function} ${locationOf(loop.call)}`);
    });

    test.skipIf(attached)("stop_on_entry stops before the program prints anything", async () => {
      expect(stateOf(await launch({ stop_on_entry: true }))).toBe("stopped: entry");
      expect(await output(stream)).toEqual([]);
    });

    test.each([
      [{ condition: `${result} == ${results[1]}` }, ["1"]],
      [{ hit: "2" }, ["1"]],
      [{ hit: ">=2" }, ["1", "2"]],
      [{ hit: "%3" }, ["2"]],
      [{ temporary: true }, ["0"]],
    ])("a breakpoint with %j stops in the passes %j", async (breakpoint, passes) => {
      let reply = await runWith(breakpoint);
      for (const pass of passes) {
        expectStop(reply, `breakpoint ${id(1)}`, loop.add, { [counter]: pass });
        reply = await resume();
      }
      expectCrash(reply);
    });

    test("a condition that cannot be evaluated stops and says so", async () => {
      const reply = await runWith({ condition: "no_such_name == 1" });
      expectStop(reply, `breakpoint ${id(1)}`, loop.add, { [counter]: "0" });
      expectLines(reply, [new RegExp(`^condition of breakpoint ${id(1)} failed: .`)]);
    });

    test("a trace tabulates each hit, and stops where its condition holds", async () => {
      await arriveAt(loop.call);
      const trace = { at: [locationOf(loop.add)], expressions: [counter, result], stop_when: `${counter} == 1` };
      const reply = await server.ok("debug_trace", { ...trace, ...PATIENT });
      expect(reply.body.slice(-2)).toEqual([`1 | 0 | ${results[0]}`, `2 | 1 | ${results[1]}`]);
      expect(await evaluate(counter)).toBe("1");
    });

    test("a logpoint prints and never stops", async () => {
      expectCrash(await runWith({ log: `pass {${counter}} gave {${result}}` }));
      expect(await output("log")).toEqual(results.map((value, pass) => `pass ${pass} gave ${value}`));
    });

    test("a breakpoint stops only while it is there and enabled", async () => {
      await launch({ break_at: [locationOf(loop.call), locationOf(loop.add)] });
      await breakpoints({ action: "disable", ids: [id(2)] });
      expectStop(await resume(), `breakpoint ${id(1)}`, loop.call, { [counter]: "1" });
      await breakpoints({ action: "enable", ids: [id(2)] });
      await breakpoints({ action: "remove", ids: [id(1)] });
      expectStop(await resume(), `breakpoint ${id(2)}`, loop.add, { [counter]: "1" });
      expectStop(await resume(), `breakpoint ${id(2)}`, loop.add, { [counter]: "2" });
    });

    test("a breakpoint that does not bind says why", async () => {
      await arriveAt(loop.call);
      const at = [...(subject.anyFunctionBinds ? [] : ["no_such_function"]), locationOf(subject.noCode)];
      expect((await breakpoints({ at })).body).toEqual(at.map(() => expect.stringMatching(/not bound: \S+ \S+/)));
      expectCrash(await resume());
    });

    test.skipIf(!global)("a data breakpoint stops after the write", async () => {
      await arriveAt(loop.call);
      await breakpoints({ kind: "data", at: [global.name] });
      const reply = await resume();
      expect(stateOf(reply)).toBe(`stopped: breakpoint ${id(2)}`);
      expect(framesOf(reply.body)[0].split(" ")[0]).toBe(callee.function);
      expect(await evaluate(global.name)).toBe(`${global.value}`);
      if (has("writeVariable")) expectLines(reply, [new RegExp(`^${global.name} changed from 0 to ${global.value}$`)]);
    });

    test.runIf(has("jump"))("next_statement passes over a line, and stays in its function", async () => {
      await arriveAt(loop.add);
      const jump = (line) => ({ kind: "next_statement", target: locationOf(line) });
      expect((await server.fails("debug_write", jump(callee))).code).toBe("INVALID_ARGUMENT");
      expectStop(await server.ok("debug_write", jump(loop.print)), "step", loop.print, { [sum]: "0" });
      expectStop(await resume({ until: locationOf(loop.print) }), "until", loop.print, { [sum]: `${results[1]}` });
    });

    test.skipIf(attached)("a restart keeps the breakpoints, from a stop and from an exit", async () => {
      const again = () => server.ok("debug_restart", PATIENT);
      await launchTo(loop.add);
      await resume();
      expectStop(await again(), `breakpoint ${id(1)}`, loop.add, { [counter]: "0" });
      expect((await breakpoints({ action: "list" })).body).toEqual([expect.stringContaining("1 hit")]);
      await breakpoints({ action: "disable", ids: [id(1)] });
      expectCrash(await again());
      await resume({ pass_exception: true });
      await breakpoints({ action: "enable", ids: [id(1)] });
      expectStop(await again(), `breakpoint ${id(1)}`, loop.add, { [counter]: "0" });
      expect((await server.ok("debug_sessions")).body).toHaveLength(1);
    });

    test.skipIf(!crash.exception)("an exception breakpoint stops where the exception is raised", async () => {
      const reply = await runWith({ kind: "exception", at: [crash.exception] });
      expectStop(reply, `exception, breakpoint ${id(1)}`, crash.at);
    });

    test.skipIf(!lateModule)("a load breakpoint stops once the module is there", async () => {
      expect(stateOf(await runWith({ kind: "load", at: [lateModule] }))).toBe(`stopped: breakpoint ${id(1)}`);
      expect((await server.ok("debug_modules", { match: lateModule })).body[0]).toContain(lateModule);
    });

    test("a step over a call shows only what changed, and steps can be counted", async () => {
      await arriveAt(loop.call);
      const reply = await step();
      expectStop(reply, "step", loop.add, { [result]: `${results[0]}` });
      expect(namesOf(reply)).toEqual([result]);
      await resume({ until: locationOf(loop.call) });
      expectStop(await step({ count: 2 }), "step", loop.print, { [sum]: `${results[0] + results[1]}` });
    });

    test("a step goes into a call and out of it", async () => {
      await arriveAt(loop.call);
      const functionAfter = async (kind) => framesOf((await step({ kind })).body)[0].split(" ")[0];
      expect(await functionAfter("into")).toBe(callee.function);
      const out = await step({ kind: "out" });
      expect(framesOf(out.body)[0].split(" ")[0]).toBe(loop.call.function);
      expectLines(out, [new RegExp(`^${callee.function} returned ${results[0]}$`)]);
      expect(await evaluate(counter)).toBe("0");
    });

    test("a breakpoint inside a call ends a step over it, unless its condition is false", async () => {
      await arriveAt(loop.call);
      await breakpoints({ at: [locationOf(callee)], condition: "1 == 2" });
      expectStop(await step(), "step", loop.add);
      await resume({ until: locationOf(loop.call) });
      const { body } = await breakpoints({ at: [locationOf(callee)] });
      expectStop(await step(), body[0].split(":")[0], callee);
    });

    test.runIf(has("disassembly"))("an instruction step and an address breakpoint land on that address", async () => {
      await arriveAt(loop.add);
      const addresses = async () =>
        (await server.ok("debug_disassemble", { count: 2 })).body.map((line) => line.match(/0x\w+/)[0]);
      const [first, second] = await addresses();
      await step({ kind: "instruction" });
      expect((await addresses())[0]).toBe(second);
      await breakpoints({ at: [first] });
      expectStop(await resume(), `breakpoint ${id(2)}`, loop.add, { [counter]: "1" });
    });

    test("running to a location stops there once", async () => {
      await arriveAt(loop.call);
      expectStop(await resume({ until: locationOf(loop.print) }), "until", loop.print, { [sum]: `${results[0]}` });
      expectCrash(await resume());
    });

    test("a ref is stale once the target has run", async () => {
      const ref = (await launchTo(loop.add)).body.join("\n").match(/ (@\d+)$/m)[1];
      await server.ok("debug_inspect", { ref });
      await step();
      expect((await server.fails("debug_inspect", { ref })).code).toBe("STALE_REF");
    });

    test("a deadline leaves the target running, and a pause ends a wait", async () => {
      await launchWaiting();
      expect(stateOf(await server.ok("debug_wait", { timeout_ms: 50 }))).toBe("running");
      if (subject.evaluatesWhileRunning) expect(await evaluate("1")).toBe("1");
      else expect((await server.fails("debug_evaluate", { expressions: ["1"] })).code).toBe("NOT_STOPPED");
      const replies = await Promise.all([server.ok("debug_wait", PATIENT), server.ok("debug_pause", PATIENT)]);
      expect(replies.map(stateOf)).toEqual(["stopped: pause", "stopped: pause"]);
      expect(stateOf(await resume({ timeout_ms: 50 }))).toBe("running");
    });

    test.skipIf(attached)("closing ends a session whose target runs", async () => {
      await launchWaiting();
      expect(stateOf(await server.ok("debug_close"))).toBe("closed");
      expect((await server.ok("debug_sessions")).body).toEqual([]);
    });

    test.runIf(has("stdin"))("a running program takes a breakpoint and input, and exits with its code", async () => {
      await launchWaiting();
      await breakpoints({ at: [locationOf(loop.add)], temporary: true });
      await server.ok("debug_write", { kind: "stdin", value: waiting.answer });
      expectStop(await server.ok("debug_wait", PATIENT), `breakpoint ${id(1)}`, loop.add);
      expect(stateOf(await resume())).toBe("exited: 0");
      await expect.poll(async () => (await output(stream)).at(-1), POLLING).toBe(waiting.lastOutput);
    });

    test.runIf(has("writeVariable"))("a written variable reads back, and the program uses it", async () => {
      await arriveAt(loop.add);
      expectValues(await server.ok("debug_write", { kind: "variable", target: sum, value: "10" }), { [sum]: "10" });
      expectStop(await step(), "step", loop.print, { [sum]: `${10 + results[0]}` });
    });

    test.runIf(has("writeVariable") && global)("memory and a variable in it are the same thing", async () => {
      await arriveAt(loop.add);
      const address = `&${global.name}`;
      await server.ok("debug_write", { kind: "memory", target: address, value: "01 02 00 00" });
      expect(await evaluate(global.name)).toBe("513");
      await server.ok("debug_write", { kind: "variable", target: global.name, value: "-2" });
      expectLines(await server.ok("debug_memory", { address, size: 4 }), [/ fe ff ff ff /]);
    });

    test.runIf(scratchRegister && !attached)("a forced return value reaches the caller", async () => {
      await launchTo(callee);
      await server.ok("debug_write", { kind: "return_value", value: "1000", ...PATIENT });
      await resume({ until: locationOf(loop.add) });
      expect(await evaluate(result)).toBe("1000");
    });

    test.runIf(has("writeVariable") && scratchRegister)("a written register reads back", async () => {
      await arriveAt(loop.add);
      await server.ok("debug_write", { kind: "register", target: scratchRegister, value: "4660" });
      expectValues(await server.ok("debug_registers"), { [scratchRegister]: "0x1234" });
    });

    test.skipIf(attached)(
      "a crash is a stop with a triage; passed on, it ends the program, whose output stays",
      async () => {
        const reply = await launch();
        expectCrash(reply);
        expectLines(reply, crash.triage);
        expect(stateOf(await resume({ pass_exception: true }))).toMatch(new RegExp(`^exited: ${crash.exitCode}\\b`));
        expect((await server.fails("debug_step")).code).toBe("TARGET_ENDED");
        await expect.poll(async () => (await output(stream)).slice(-printed.length), POLLING).toEqual(printed);
      },
    );

    test.runIf(has("dumps") && !attached)("a dump saved at the crash opens with the same triage", async () => {
      const folder = mkdtempSync(join(tmpdir(), "ringside-contract-"));
      onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
      const path = join(folder, "saved.dmp");
      await arriveAt(loop.add);
      if (has("writeVariable")) await server.ok("debug_write", { kind: "variable", target: sum, value: "7" });
      await resume();
      const before = await server.ok("debug_evaluate", { frame: 1, expressions: [sum] });
      await server.ok("debug_save_dump", { path, ...PATIENT });
      await server.ok("debug_close");
      const reply = await server.ok("debug_open_dump", {
        path,
        program: program.program,
        engine: program.engine,
        ...PATIENT,
      });
      expectCrash(reply);
      expectLines(reply, crash.triage);
      expect((await server.ok("debug_evaluate", { frame: 1, expressions: [sum] })).body).toEqual(before.body);
    });
  });
}

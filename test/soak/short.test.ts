// Short versions of bench/soak.mjs. A scenario throws when it finds a leak or a leftover.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ENGINES, prepare } from "../../bench/soak/engines.mjs";
import { killOnce, seeded } from "../../bench/soak/kills.mjs";
import { cycles, output, sessions, steps } from "../../bench/soak/load.mjs";

const random = seeded(1);

describe.runIf(process.platform === "linux").each(Object.keys(ENGINES))("%s", (engine) => {
  let worker: Awaited<ReturnType<typeof prepare>>;
  beforeAll(async () => {
    worker = await prepare(engine);
  });
  afterAll(() => worker.release());

  const victim = ENGINES[engine].helper ? "helper" : "target";
  test(`a killed ${victim} leaves nothing that was launched`, () =>
    expect(killOnce(worker, { victim, origin: "launched", phase: "working" }, random)).resolves.toBeUndefined());

  test.each(["server", "session"])("an attached process runs on when the %s goes in mid-move", (victim) =>
    expect(killOnce(worker, { victim, origin: "attached", phase: "working" }, random)).resolves.toBeUndefined(),
  );
  test("with --on-close terminate, a killed server ends an attached process", () =>
    expect(
      killOnce(worker, { victim: "server", origin: "attached", phase: "working", terminates: true }, random),
    ).resolves.toBeUndefined());

  // Output is kept by code that all engines share, so one flood at full size is enough.
  test("a flood of output is read to its end in bounded memory", async () =>
    expect(await output(worker, engine === "v8" ? 100 : 10)).toMatch(/^peak \d+ MB/));
  test("sessions run side by side", async () => expect(await sessions(worker, 2)).toMatch(/^peak \d+ MB/));
  test("cycles leave memory and handles flat", async () => expect(await cycles(worker, 3)).toContain("handles"));
  test("steps leave memory and handles flat", async () => expect(await steps(worker, 20)).toContain("handles"));
});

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

  // Sessions and their output are kept by code that all engines share.
  if (engine !== "v8") return;
  test("a flood of output is read to its end in bounded memory", async () =>
    expect(await output(worker, 100)).toMatch(/^peak \d+ MB/));
  test("sessions run side by side", async () => expect(await sessions(worker, 3)).toMatch(/^peak \d+ MB/));
  test("cycles leave memory and handles flat", async () => expect(await cycles(worker, 8)).toContain("handles"));
  test("steps leave memory and handles flat", async () => expect(await steps(worker, 100)).toContain("handles"));
});

import type { Engine, OpenContext } from "../../debugger/engine.ts";
import { asRingsideError, RingsideError } from "../../errors.ts";
import { Link } from "./link.ts";
import type { HyperDbgSettings } from "./settings.ts";
import { Machine } from "./target.ts";
import { failureIn } from "./text.ts";

const MAX_SAID = 50;

/** A second session would replace the first one's driver, or talk over its line. */
let inUse = false;

export function createEngine(settings: HyperDbgSettings | undefined): Engine {
  return {
    async open(request, context) {
      if (!settings || request.kind !== "attach" || (request.pid ?? request.endpoint ?? request.kernel) !== undefined)
        throw new RingsideError("INVALID_ARGUMENT", "HyperDbg attaches only to the machine that the flags name.", {
          next: "Start the server with --lib-path, and call debug_attach without pid, endpoint or profile.",
        });
      if (inUse)
        throw new RingsideError("BUSY", "HyperDbg already has a session.", { next: "Use that one, or close it." });
      const vacate = () => {
        inUse = false;
      };
      inUse = true;
      try {
        const link = await Link.start(settings, context.abandon, context.job);
        const machine = await connect(link, request.noninvasive, context);
        machine.onClosed = vacate;
        return machine;
      } catch (error) {
        vacate();
        throw error;
      }
    },
  };
}

/** Returns once connected, or in Debugger Mode once the port is open and the machine is awaited. */
export async function connect(link: Link, noninvasive: boolean, { listener, job }: OpenContext): Promise<Machine> {
  const machine = new Machine(link, listener, noninvasive);
  link.onOutput = (line) => listener.output({ stream: "debug", text: `${line}\n` });
  const said: string[] = [];
  let awaited = () => {};
  const waiting = new Promise<void>((resolve) => {
    awaited = resolve;
  });
  const connected = link
    .call("connect", {}, (line) => {
      if (said.length < MAX_SAID) said.push(line);
      if (line.includes("waiting for debuggee")) {
        job.progress("Waiting for `.debug prepare` on the debuggee");
        awaited();
      }
      const system = /^connected to debuggee (.+)/.exec(line)?.[1];
      if (system) machine.info.description += `, ${system}`;
    })
    .then(async () => {
      if (!link.halts) return;
      await machine.readModules();
      await machine.runner.arrived();
    });
  try {
    await Promise.race([connected, waiting]);
  } catch (thrown) {
    const { code, message, next, detail } = asRingsideError(thrown);
    const { released, words } = await link.close("resume");
    throw new RingsideError(code, message, {
      next: released === "released" || released === "never connected" ? next : `${next} ${words}`,
      detail: [detail, ...said].filter(Boolean).join("\n") || undefined,
    });
  }
  connected.catch((thrown: unknown) => {
    const { message, next } = asRingsideError(thrown);
    const failure = failureIn(said);
    if (failure) link.onOutput(failure);
    machine.runner.fail(`${message} ${next}`);
  });
  return machine;
}

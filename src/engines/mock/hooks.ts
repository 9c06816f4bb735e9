import type { Hook, HookRequest, Hooks } from "../../debugger/abilities.ts";
import { type CheckedHook, checkHook } from "../../debugger/hooks.ts";
import { hex } from "../../debugger/numbers.ts";
import { RingsideError } from "../../errors.ts";
import type { Happening } from "./breakpoints.ts";
import { type Occurrence, occurrencesOf } from "./events.ts";
import type { Inspector } from "./inspector.ts";
import { MAIN_THREAD, type Processor } from "./machine.ts";
import { AccessViolation } from "./memory.ts";
import { parseScript, runScript, type Statement } from "./script.ts";
import { ORDER_PID } from "./spaces.ts";
import { ExpressionError } from "./syntax.ts";

const MOST_HOOKS = 100;

interface Armed extends CheckedHook {
  hook: Hook;
  /** The address or number that it waits for; without one, any. */
  start: bigint | undefined;
  statements: Statement[];
}

function compile(script: string): Statement[] {
  try {
    return parseScript(script);
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    throw new RingsideError("INVALID_ARGUMENT", "The simulation cannot run this script.", {
      detail: error.message,
      next: "Its scripts have printf, print, pause, if and else.",
    });
  }
}

function selects({ event, pid = ORDER_PID, start, size = 1 }: Armed, occurrence: Occurrence): boolean {
  if (event !== occurrence.event || pid !== ORDER_PID) return false;
  const { context, size: length = 1 } = occurrence;
  return start === undefined || (context < start + BigInt(size) && start < context + BigInt(length));
}

export class HookTable implements Hooks {
  private readonly inspector: Inspector;
  private readonly print: (text: string) => void;
  private readonly armed = new Map<number, Armed>();
  private nextId = 0;

  constructor(inspector: Inspector, print: (text: string) => void) {
    this.inspector = inspector;
    this.print = print;
  }

  async add(request: HookRequest): Promise<Hook> {
    const checked = checkHook(request);
    const { event, address, size, number, pid, script } = checked;
    if (this.armed.size >= MOST_HOOKS)
      throw new RingsideError("INVALID_ARGUMENT", `The simulation holds at most ${MOST_HOOKS} hooks.`, {
        next: "Remove one.",
      });
    const statements = compile(script ?? "pause();");
    const place = { thread: MAIN_THREAD, frame: 0 };
    const start = address === undefined ? number : this.inspector.extent(address, place).address;
    const words = [
      `!${event.replace("_", " ")}`,
      start !== undefined && hex(start),
      size !== undefined && `l ${hex(size)}`,
      pid !== undefined && `pid ${hex(pid)}`,
      script !== undefined && `script { ${script} }`,
    ];
    const hook = { id: this.nextId++, enabled: true, description: words.filter(Boolean).join(" ") };
    this.armed.set(hook.id, { ...checked, hook, start, statements });
    return hook;
  }

  async list(): Promise<Hook[]> {
    return [...this.armed.values()].map(({ hook }) => hook);
  }

  async remove(id: number): Promise<void> {
    if (!this.armed.delete(id)) throw new RingsideError("INVALID_ARGUMENT", `There is no hook ${id}.`);
  }

  /** Runs every hook that this instruction sets off, and returns the first that halts the target. */
  fire(thread: Processor, happening: Happening): number | undefined {
    const halting = occurrencesOf(happening).flatMap((occurrence) =>
      [...this.armed.values()].filter((armed) => selects(armed, occurrence) && this.run(armed, thread, occurrence)),
    );
    return halting[0]?.hook.id;
  }

  private run({ hook, statements }: Armed, { id, registers }: Processor, { context }: Occurrence): boolean {
    const values = {
      $pid: BigInt(ORDER_PID),
      $tid: BigInt(id),
      $ip: registers.rip,
      $context: context,
      $event_id: BigInt(hook.id),
    };
    try {
      return runScript(statements, { machine: this.inspector.machine, registers, values, print: this.print });
    } catch (error) {
      if (!(error instanceof ExpressionError || error instanceof AccessViolation)) throw error;
      this.print(`hook ${hook.id} failed: ${error.message}\n`);
      return false;
    }
  }
}

import type { Commands } from "../../debugger/abilities.ts";
import { hex } from "../../debugger/numbers.ts";
import { RingsideError } from "../../errors.ts";
import type { CommandOutcome, Methods } from "./addon.ts";
import { untilDeadline } from "./deadline.ts";
import type { Stacks } from "./stack/stacks.ts";

const MAX_OUTPUT_CHARACTERS = 1_000_000;
/** The engine silently drops whatever goes beyond about 16,380. */
const MAX_COMMAND_CHARACTERS = 16_000;

export type Execute = (request: Parameters<Methods["execute"]>[0], signal: AbortSignal) => Promise<CommandOutcome>;

export function commandsOf(stacks: Stacks, execute: Execute): Commands {
  return {
    effects: () => ["host"],
    async run(command, place, job) {
      if (command.includes("\0") || command.length > MAX_COMMAND_CHARACTERS)
        throw new RingsideError("INVALID_ARGUMENT", "A command has no NUL and at most 16,000 characters.");
      const scope = place && (await stacks.scopeOf(place));
      const { hresult, output, overflowed, prompted, interrupted } = await untilDeadline(job, async (signal) => ({
        ...(await execute({ command, limit: MAX_OUTPUT_CHARACTERS, scope }, signal)),
        interrupted: signal.aborted,
      }));
      if (overflowed || interrupted) return { output, cut: overflowed ? "size" : "deadline" };
      if (prompted)
        throw new RingsideError("COMMAND_FAILED", "The command asked for input, and was given none.", {
          detail: output,
          next: "Put every value on the command line.",
        });
      if (hresult >= 0x80000000)
        throw new RingsideError("COMMAND_FAILED", `The command failed (HRESULT ${hex(hresult)}).`, { detail: output });
      return { output };
    },
  };
}

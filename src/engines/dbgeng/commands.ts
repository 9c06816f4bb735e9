import type { Commands } from "../../debugger/abilities.ts";
import { hex } from "../../debugger/numbers.ts";
import { RingsideError } from "../../errors.ts";
import { type CommandOutcome, isMoving, type Methods } from "./addon.ts";
import { untilDeadline } from "./deadline.ts";
import { commandEffects, pathsNamedIn, proveCommands } from "./guard/command.ts";
import type { Link } from "./link.ts";
import type { Stacks } from "./stack/stacks.ts";

const MAX_OUTPUT_CHARACTERS = 1_000_000;
/** The engine silently drops whatever goes beyond about 16,380. */
const MAX_COMMAND_CHARACTERS = 16_000;
const NO_ANALYZE = /No export analyze found/;
const NO_EXTENSION = /LoadLibrary\(ext\) failed/;

type Request = Parameters<Methods["execute"]>[0];
export type Execute = (request: Request, signal: AbortSignal) => Promise<CommandOutcome>;

export interface CommandParts {
  link: Link;
  stacks: Stacks;
  execute: Execute;
  /** For a target that can run. Waits until it no longer does, or for `signal`; says whether it is then stopped. */
  awaitStop?(signal: AbortSignal): Promise<boolean>;
}

export function commandsOf(parts: CommandParts): Commands {
  return {
    effects: commandEffects,
    async run(line, place, job) {
      if (line.includes("\0") || line.length > MAX_COMMAND_CHARACTERS)
        throw new RingsideError("INVALID_ARGUMENT", "A command has no NUL and at most 16,000 characters.");
      const proven = proveCommands(line);
      if (!proven) await parts.link.call("permitPaths", { paths: pathsNamedIn(line) });
      const commands = proven?.map(({ text }) => text) ?? [line];
      const scope = place && (await parts.stacks.scopeOf(place));
      return untilDeadline(job, (signal) => runEach(parts, commands, { scope, asTyped: !proven }, signal));
    },
  };
}

async function runEach(
  { execute, awaitStop }: CommandParts,
  commands: string[],
  { scope, asTyped }: Pick<Request, "scope" | "asTyped">,
  signal: AbortSignal,
): ReturnType<Commands["run"]> {
  let output = "";
  for (const [index, command] of commands.entries()) {
    if (index > 0 && awaitStop && !(await awaitStop(signal))) return { output, cut: "resumed" };
    const limit = MAX_OUTPUT_CHARACTERS - output.length;
    const request = { command, limit, asTyped, scope: index === 0 ? scope : undefined };
    const outcome = await withAnalyzeFallback(execute, request, signal);
    output += outcome.output;
    if (outcome.overflowed) return { output, cut: "size" };
    if (signal.aborted && !isMoving(outcome.status)) return { output, cut: "deadline" };
    refuseFailure(outcome, output);
  }
  return { output };
}

/** An embedded engine may not have loaded the extension that holds `!analyze`. */
async function withAnalyzeFallback(execute: Execute, request: Request, signal: AbortSignal): Promise<CommandOutcome> {
  const outcome = await execute(request, signal);
  if (request.asTyped || !request.command.startsWith("!analyze") || !NO_ANALYZE.test(outcome.output)) return outcome;
  const qualified = await execute({ ...request, command: `!ext.${request.command.slice(1)}` }, signal);
  if (!NO_EXTENSION.test(qualified.output)) return qualified;
  throw new RingsideError("UNSUPPORTED", "This engine has no ext.dll, which holds !analyze.", {
    next: "Use the triage in debug_snapshot, or start the server with --dbgeng-path set to WinDbg's or the SDK's engine.",
  });
}

function refuseFailure({ prompted, hresult }: CommandOutcome, detail: string): void {
  if (prompted)
    throw new RingsideError("COMMAND_FAILED", "The command asked for input, and was given none.", {
      detail,
      next: "Put every value on the command line.",
    });
  if (hresult >= 0x80000000)
    throw new RingsideError("COMMAND_FAILED", `The command failed (HRESULT ${hex(hresult)}).`, { detail });
}

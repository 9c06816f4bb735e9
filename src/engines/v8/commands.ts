import type { Commands } from "../../debugger/abilities.ts";
import { EFFECTS } from "../../debugger/effects.ts";
import { RingsideError } from "../../errors.ts";
import { timeLeft } from "../../platform/job.ts";
import { type Channel, InspectorError, MOVES } from "./channel.ts";

const CALL = /^([A-Z]\w*\.\w+)\s*(\{.*\})?$/s;
const MAX_OUTPUT = 2 ** 20;
const LEAST_MS = 1000;

/** Calls of the inspector's own protocol, written `Domain.method {json}`. */
export function protocolCommands(channel: Channel): Commands {
  return {
    effects(command) {
      parseCall(command);
      return [...EFFECTS];
    },
    async run(command, _place, job) {
      const { method, params } = parseCall(command);
      let stopListening = () => {};
      const moved = new Promise<void>((resolve) => {
        stopListening = channel.on("Debugger.resumed", () => resolve());
      });
      try {
        const answer = await channel.sendRaw(method, params, Math.max(LEAST_MS, timeLeft(job)));
        const overdue = () => new Promise((resolve) => setTimeout(resolve, LEAST_MS).unref());
        if (MOVES.test(method)) await Promise.race([moved, overdue()]);
        const output = JSON.stringify(answer ?? {});
        return { output: output.slice(0, MAX_OUTPUT), cut: output.length > MAX_OUTPUT ? "size" : undefined };
      } catch (error) {
        if (!(error instanceof InspectorError)) throw error;
        throw new RingsideError("COMMAND_FAILED", `The inspector refused ${method}.`, { detail: error.detail });
      } finally {
        stopListening();
      }
    },
  };
}

function parseCall(command: string): { method: string; params: unknown } {
  const [, method, json = "{}"] = CALL.exec(command.trim()) ?? [];
  const malformed = new RingsideError(
    "INVALID_ARGUMENT",
    "A command here is Domain.method, then a JSON object if any.",
    {
      next: 'For example: Runtime.evaluate {"expression": "1 + 1"}',
    },
  );
  if (!method) throw malformed;
  try {
    return { method, params: JSON.parse(json) };
  } catch {
    throw malformed;
  }
}

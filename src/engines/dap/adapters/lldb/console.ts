// LLDB's commands, through lldb-dap's debug console.
import type { Place } from "../../../../debugger/model.ts";
import { RingsideError } from "../../../../errors.ts";
import type { Job } from "../../../../platform/job.ts";
import type { Parts } from "../../adapter.ts";
import { AdapterError } from "../../connection.ts";

export const ESCAPE = "`";

/** What the command printed, its errors included. */
export function command({ connection, values }: Parts, text: string, place?: Place, job?: Job): Promise<string> {
  const run = async () => {
    const printed = await connection.request("evaluate", { expression: ESCAPE + text, context: "repl" }, job).then(
      ({ result }) => result,
      (error: unknown) => (error instanceof AdapterError ? (error.detail ?? "") : Promise.reject(error)),
    );
    return printed.replace(/^\(lldb\) .*\n/, "");
  };
  // Asking for a frame's scopes is what selects it.
  return place ? values.withScopes(place, run) : run();
}

export function failed(printed: string): boolean {
  return /^error: /m.test(printed);
}

/** For a command that changes something. */
export async function commandOrFail(parts: Parts, text: string, place?: Place, job?: Job): Promise<string> {
  const printed = await command(parts, text, place, job);
  if (failed(printed)) throw new RingsideError("ENGINE_FAILED", "LLDB could not do that.", { detail: printed });
  return printed;
}

/** LLDB evaluates what stands between backticks, and some versions do so inside quotes. */
export function quoted(path: string): string {
  if (/[`\r\n]/.test(path))
    throw new RingsideError("INVALID_ARGUMENT", "LLDB cannot take a path with a backtick or a line break in it.");
  return `'${path.replaceAll("'", `'"'"'`)}'`;
}

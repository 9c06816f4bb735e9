import { describeEngine } from "../engines/dbgeng/diagnose.ts";
import { parseFlags } from "./flags.ts";

/** `ringside-mcp doctor ARGS`, which takes the server's flags. Returns the exit code. */
export async function runDoctor(args: string[]): Promise<number> {
  const lines = await describeEngine(parseFlags(args).enginePath);
  console.log(["dbgeng", ...lines].join("\n  "));
  return 0;
}

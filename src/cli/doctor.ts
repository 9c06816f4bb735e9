import { describeEngine } from "../engines/dbgeng/diagnose.ts";
import { checkHyperDbg } from "../engines/hyperdbg/diagnose.ts";
import { RingsideError } from "../errors.ts";
import { parseFlags } from "./flags.ts";

/** `ringside-mcp doctor ARGS`, which takes the server's flags. Returns the exit code. */
export async function runDoctor(args: string[]): Promise<number> {
  if (args[0] === "hyperdbg") return runHyperDbgCheck(args.slice(1));
  const lines = await describeEngine(parseFlags(args).enginePath);
  console.log(["dbgeng", ...lines].join("\n  "));
  return 0;
}

async function runHyperDbgCheck(args: string[]): Promise<number> {
  const { hyperDbg } = parseFlags(args);
  if (!hyperDbg)
    throw new RingsideError("INVALID_ARGUMENT", "The flags name no HyperDbg target.", {
      next: "Give --lib-path, and for another machine --remote-com, --remote-pipe or --remote-net.",
    });
  return (await checkHyperDbg(hyperDbg, (text) => process.stdout.write(text))) ? 0 : 1;
}

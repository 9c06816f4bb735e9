import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createScratch } from "../../../../platform/scratch.ts";
import type { Pythons } from "./find.ts";

/**
 * A debugpy that another Python can run. Debian's lacks its own copy of `bytecode`, so the two are put together in a
 * scratch folder: on PYTHONPATH the package would shadow the program's own.
 */
export async function lend({ program, adapter, debugpy }: Pythons): Promise<{ debugpy: string; scratch: string[] }> {
  const bytecode = join(dirname(debugpy), "bytecode");
  const pydevd = join("_vendored", "pydevd");
  const isWhole = existsSync(join(debugpy, pydevd, "_pydevd_frame_eval", "vendored", "bytecode"));
  if (program === adapter || isWhole || !existsSync(bytecode)) return { debugpy, scratch: [] };
  const scratch = await createScratch();
  const copy = join(scratch, "debugpy");
  // With their times, the compiled files stay valid.
  const options = { recursive: true, dereference: true, preserveTimestamps: true };
  await cp(debugpy, copy, options);
  await cp(bytecode, join(copy, pydevd, "bytecode"), options);
  return { debugpy: copy, scratch: [scratch] };
}

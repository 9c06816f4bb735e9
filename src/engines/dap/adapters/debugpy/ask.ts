// Questions to the modules that extend.ts puts in the program.
import type * as z from "zod";
import type { CallContext } from "../../../../base/async.ts";
import type { Parts } from "../../client/adapter.ts";

/** `what` is a name or a call in the module `_ringside_MODULE`, whose value is plain data. */
export async function ask<T>(
  { values }: Parts,
  thread: number,
  [module, what]: [module: string, what: string],
  schema: z.ZodType<T>,
  call?: CallContext,
): Promise<T> {
  const expression = `__import__("_ringside_values").Verbatim(__import__("_ringside_${module}").${what})`;
  // In any other context debugpy cuts a long answer.
  return schema.parse(JSON.parse((await values.raw(expression, { thread, frame: 0 }, call, "clipboard")).result));
}

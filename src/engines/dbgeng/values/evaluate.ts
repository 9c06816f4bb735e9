import { RingsideError } from "../../../errors.ts";
import type { Evaluation, Scope } from "../addon.ts";
import type { Debuggee } from "../debuggee.ts";
import { expressionEffects } from "../guard/expression.ts";
import { EngineError } from "../link.ts";

/** Evaluates C++. A register needs no `@` unless a variable has its name. */
export async function evaluateExpression(debuggee: Debuggee, written: string, scope: Scope): Promise<Evaluation> {
  const { link, machine, modules } = debuggee;
  // The engine knows this type only by a name of its own.
  const expression = written.replace(/\b(?:long\s+long|__int64)\b/g, "int64");
  const registers = new RegExp(String.raw`(?<![\w@$.!:]|->)(?:${machine.generalRegisters.join("|")})\b`, "g");
  const repeatable = expressionEffects(expression).every((effect) => effect === "read");
  const attempt = (text: string) =>
    link.call("evaluate", { scope, expression: text, repeatable }).catch((error: unknown) => {
      if (error instanceof EngineError) return error;
      throw error;
    });

  if (!repeatable) await modules.readSymbols();
  let result = await attempt(expression);
  if (result instanceof EngineError && repeatable) {
    await modules.readSymbols();
    result = await attempt(expression);
    const marked = expression.replace(registers, "@$&");
    if (result instanceof EngineError && marked !== expression) result = await attempt(marked);
  }
  if (!(result instanceof EngineError)) return result;
  const detail = unknownNameIn(result.output) ?? (result.output.trim() || "The engine gave no reason");
  throw new RingsideError("EVALUATION_FAILED", "The expression could not be evaluated.", { detail });
}

/** One line in place of the 25 that the engine prints for a name that it lacks. */
export function unknownNameIn(output: string): string | undefined {
  const name = /Type referenced: (\S+)/.exec(output)?.[1];
  return name && `${name} is not a name in this frame or in the loaded symbols`;
}

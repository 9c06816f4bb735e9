import type { Effect } from "../../../debugger/effects.ts";
import { commandEffects, proveCommands } from "../guard/command.ts";

/** These only change the view in an engine of our own, but outlast us in someone else's. */
const LASTING = /^(?:\.reload\b|ld\b|\.(?:kframes|effmach|context) .)/;

export function guestCommandEffects(line: string): Effect[] {
  const effects = commandEffects(line);
  if (!proveCommands(line)?.some(({ text }) => LASTING.test(text))) return effects;
  return [...effects.filter((effect) => effect !== "read" && effect !== "write"), "write"];
}

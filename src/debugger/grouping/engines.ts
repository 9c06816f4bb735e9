import type { EngineEntry } from "../engine.ts";

let offered: readonly EngineEntry[] = [];

/** A batch opens its dumps outside any session, with the engines of the whole process. */
export function offerToBatches(engines: EngineEntry[]): EngineEntry[] {
  offered = engines;
  return engines;
}

export function batchEngines(): readonly EngineEntry[] {
  return offered;
}

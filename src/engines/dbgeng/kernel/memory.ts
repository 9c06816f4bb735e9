import type { Memory } from "../../../debugger/abilities.ts";
import { RingsideError } from "../../../errors.ts";

/** A live kernel lists no regions, so a search without an end would ask for every page there is, devices' included. */
export function withBoundedSearch(memory: Memory): Memory {
  return {
    ...memory,
    async find(pattern, range, limit, job) {
      if (range.size !== undefined) return memory.find(pattern, range, limit, job);
      throw new RingsideError("INVALID_ARGUMENT", "A live kernel is searched only within a range.", {
        next: "Give address and size; debug_modules has each module's range.",
      });
    },
  };
}

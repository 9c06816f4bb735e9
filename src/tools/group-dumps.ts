import { z } from "zod";
import { combined } from "../debugger/effects.ts";
import { finalResult, interimResult } from "../render/grouping.ts";
import { path, waiting } from "./arguments.ts";
import { absolute, pathEffects, symbolPathEffects } from "./paths.ts";
import { defineTool } from "./tool.ts";

export const groupDumps = defineTool({
  name: "debug_group_dumps",
  group: "dumps",
  description: "Group a folder or archive of dumps by cause.",
  schema: z.strictObject({ path, symbols: path.optional(), ...waiting }),
  leastEffects: ["read"],
  effects: ["read", "host"],
  plan({ path: given, symbols }, { sessions, job }) {
    const path = absolute(given);
    return {
      effects: combined([...pathEffects(path), ...symbolPathEffects(symbols)]),
      action: `Group the dumps in ${path}${symbols ? ` with the symbol path ${symbols}` : ""}`,
      async run() {
        const { grouping, whole } = await sessions.batches.group(path, symbols, job);
        return whole ? finalResult(grouping) : interimResult(grouping);
      },
    };
  },
});

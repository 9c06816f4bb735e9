// asyncio's tasks and the heap, as tasks.py and heap.py read them.
import * as z from "zod";
import type { CallContext } from "../../../../base/async.ts";
import type { Capabilities } from "../../../../target/capabilities.ts";
import { typeMeant } from "../../../../target/managed.ts";
import type { Parts } from "../../client/adapter.ts";
import { ask } from "./ask.ts";

const Tasks = z.array(
  z.object({ frames: z.array(z.tuple([z.string(), z.string(), z.number()])), isRunning: z.boolean() }),
);
const Types = z.array(z.object({ name: z.string(), count: z.number(), bytes: z.number() }));
const Step = z.object({
  type: z.string(),
  field: z
    .string()
    .nullable()
    .transform((name) => name ?? undefined),
});
const Retainers = z.object({
  total: z.number(),
  reached: z.number(),
  paths: z.array(z.object({ count: z.number(), root: z.string(), steps: z.array(Step) })),
});
const NOT_COUNTED = "Memory that native modules hold is not counted, and some small objects are the debugger's own.";
const ROOTS = "The roots are modules' values and locals, so one that only native code holds counts as not reached.";

export function pythonCapabilities(parts: Parts): Pick<Capabilities, "tasks" | "heap"> {
  const thread = () => (parts.control.state.kind === "stopped" ? parts.control.state.stop.thread : 0);
  const types = (call: CallContext) => ask(parts, thread(), ["heap", "count_types()"], Types, call);
  return {
    async tasks(call) {
      const entries = (await ask(parts, thread(), ["tasks", "pending()"], Tasks, call)).map(
        ({ frames, isRunning }) => ({
          frames: frames.map(([name, file, line]) => ({ function: name, source: { file, line } })),
          isRunning,
          blocks: [],
        }),
      );
      return { entries, notes: [] };
    },
    heap: {
      types: async (call) => ({ entries: await types(call), notes: [NOT_COUNTED] }),
      async retainers(written, call) {
        const type = typeMeant(
          written,
          (await types(call)).map(({ name }) => name),
        );
        const found = await ask(parts, thread(), ["heap", `retainers(${JSON.stringify(type)})`], Retainers, call);
        return { ...found, type, notes: found.reached < found.total ? [ROOTS] : [] };
      },
    },
  };
}

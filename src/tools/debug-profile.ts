import { rm, writeFile } from "node:fs/promises";
import * as z from "zod";
import { functionTimes } from "../analysis/profile/cpu.ts";
import { newProfileFile, savedHeap } from "../analysis/profile/files.ts";
import { heapRetainers, summariseHeap } from "../analysis/profile/heap.ts";
import { changesSince, leadingTypes, saveTypes } from "../analysis/profile/heap-types.ts";
import { changesOf, leadingSites, type SiteChange } from "../analysis/profile/held.ts";
import { recordingOf } from "../analysis/profile/recording.ts";
import { sampleCpu } from "../analysis/profile/sampler.ts";
import { untilLimit, withDeadlineAt } from "../base/async.ts";
import { unsupported } from "../base/errors.ts";
import { counted } from "../base/strings.ts";
import { heldSection } from "../render/held.ts";
import { cpuRows, heapRows, heapTypeRows, retainersSection, threadTimeRows } from "../render/profile.ts";
import { variableRow } from "../render/rows.ts";
import { sessionResult } from "../render/state.ts";
import type { Session } from "../session/session.ts";
import { inSession, integer, path, text, waiting } from "./shared/arguments.ts";
import { report } from "./shared/report.ts";
import { defineSessionTool, refuseUnused, type SessionPlan, type ToolContext } from "./shared/tool.ts";

const DEFAULT_MS = 3000;
const FEW_PAUSES = 30;
/** Kept back from the call's limit, to fetch the recording. */
const COLLECTING_MS = 1000;

const schema = z.strictObject({
  ...inSession,
  kind: z.enum(["cpu", "heap", "async_context"]),
  duration_ms: integer(1, 40_000).optional(),
  baseline: path.optional().describe("Earlier heap file"),
  retainers: text(2000).optional().describe("A type: what keeps it alive"),
  ...waiting,
});
type Planner = (session: Session, args: z.output<typeof schema>, context: ToolContext) => SessionPlan;

function recordingFor(duration: number, { call }: ToolContext) {
  return withDeadlineAt(call, Math.min(performance.now() + duration, untilLimit(call).deadline - COLLECTING_MS));
}

const planSampling: Planner = (session, { duration_ms: duration = DEFAULT_MS }, context) => {
  if (!session.need("execution").pause || session.target.info.kernel || !session.target.stack)
    throw unsupported(`${session.id} cannot be profiled.`, "That takes a process that can be paused.");
  return {
    effects: ["control"],
    action: `Run the target for ${duration} ms, and pause it many times to sample its stacks`,
    needs: "checkAlive",
    check: () => session.run.checkIdle(),
    async run() {
      const file = await newProfileFile("cpuprofile");
      const { threads, pauses, ranMs } = await sampleCpu(session, recordingFor(duration, context));
      const recording = recordingOf(threads);
      await writeFile(file, JSON.stringify(recording.profile), { mode: 0o600 });
      const rows = [...threadTimeRows(threads), ...cpuRows(functionTimes(recording))];
      const notes = [`Recorded ${Math.round(ranMs)} ms, in ${counted(pauses, "pause")}. Saved ${file}`];
      if (pauses < FEW_PAUSES && session.run.running)
        notes.push("So few give only rough shares: raise duration_ms for more.");
      return report(session, context, { style: "brief" }, { rows, notes });
    },
  };
};

const planCpu: Planner = (session, args, context) => {
  const profiling = session.has("profiling");
  if (!profiling) return planSampling(session, args, context);
  const { duration_ms: duration = DEFAULT_MS } = args;
  const resumes = session.target.state.kind === "stopped";
  return {
    effects: resumes ? ["control"] : [],
    action: `${resumes ? "Resume the target and record" : "Record"} a CPU profile for ${duration} ms`,
    needs: "checkAlive",
    async run() {
      const file = await newProfileFile("cpuprofile");
      const recording = await profiling.cpu(async () => {
        const call = recordingFor(duration, context);
        await (resumes ? session.run.resume({}, call) : session.run.wait(call));
      });
      const { profile } = recording;
      await writeFile(file, JSON.stringify(profile), { mode: 0o600 });
      const notes = [`Recorded ${Math.round((profile.endTime - profile.startTime) / 1000)} ms. Saved ${file}`];
      return report(session, context, { style: "brief" }, { rows: cpuRows(functionTimes(recording)), notes });
    },
  };
};

const planTypes: Planner = (session, args, context) => {
  const heap = session.need("heap");
  const baseline = args.baseline && savedHeap(args.baseline, "heap.json");
  return {
    action: "Count the heap's objects",
    needs: "stop",
    async run() {
      const { entries, notes } = await heap.types(untilLimit(context.call));
      const types = baseline ? await changesSince(baseline, entries) : entries;
      const file = await newProfileFile("heap.json", baseline);
      await saveTypes(file, entries);
      const next = "Give a type as retainers for what keeps its objects alive.";
      return sessionResult(session, {
        rows: heapTypeRows(types, leadingTypes(types), !!baseline),
        notes: [...notes, `Saved ${file}`, next],
      });
    },
  };
};

const planRetainers: Planner = (session, args, context) => {
  const heap = session.need("heap");
  return {
    action: "Find what keeps a type's objects alive",
    needs: "stop",
    run: async () =>
      sessionResult(session, retainersSection(await heap.retainers(args.retainers ?? "", untilLimit(context.call)))),
  };
};

const planHeld: Planner = (session, args) => {
  refuseUnused(args, ["baseline"], "track_heap, which compares with the last look");
  const allocations = session.need("allocations");
  return {
    action: "List the blocks and handles that are held",
    needs: "checkAlive",
    async run() {
      let all: SiteChange[] = [];
      const held = await allocations.held((look) => {
        all = changesOf(session.target, look);
        return Object.values(leadingSites(all)).flatMap((changes) => changes.map(({ site }) => site.id));
      });
      return sessionResult(session, heldSection(held, all, leadingSites(all)));
    },
  };
};

const planHeap: Planner = (session, args, context) => {
  const { retainers } = args;
  if (retainers !== undefined) refuseUnused(args, ["baseline"], "retainers");
  if (retainers !== undefined && !session.has("profiling")) return planRetainers(session, args, context);
  if (session.has("allocations")) return planHeld(session, args, context);
  if (!session.has("profiling")) return planTypes(session, args, context);
  const profiling = session.need("profiling");
  const baseline = args.baseline && savedHeap(args.baseline, "heapsnapshot");
  return {
    action: "Take a heap snapshot",
    needs: "readable",
    async run() {
      const call = untilLimit(context.call);
      const file = await newProfileFile("heapsnapshot", baseline);
      await profiling.heap(file, call).catch(async (error: unknown) => {
        await rm(file, { force: true });
        throw error;
      });
      const found =
        retainers === undefined
          ? { rows: heapRows(await summariseHeap(file, baseline, call), baseline !== undefined) }
          : retainersSection(await heapRetainers(file, retainers, call));
      return sessionResult(session, found, { notes: [`Saved ${file}`] });
    },
  };
};

const planStores: Planner = (session) => {
  const profiling = session.need("profiling");
  return {
    causes: [{ part: "kind async_context", effects: ["execute"] }],
    action: "Call getStore() on every AsyncLocalStorage",
    // Only code that is under way has a context.
    needs: "stop",
    async run() {
      const rows = (await profiling.asyncStores()).map((store) => variableRow(session.refs.show(store)));
      return sessionResult(session, { rows, notes: rows.length > 0 ? [] : ["The program has no AsyncLocalStorage."] });
    },
  };
};

const PLANNERS = { cpu: planCpu, heap: planHeap, async_context: planStores };

export const debugProfile = defineSessionTool({
  name: "debug_profile",
  group: "profile",
  description: "Where time goes (cpu resumes it), or the heap: JavaScript's, Python's, .NET's, or with track_heap.",
  schema,
  effects: ["read", "control", "execute"],
  slowMs: 45_000,
  plan(session, args, context) {
    if (args.kind !== "cpu") refuseUnused(args, ["duration_ms"], args.kind);
    if (args.kind !== "heap") refuseUnused(args, ["baseline", "retainers"], args.kind);
    return PLANNERS[args.kind](session, args, context);
  },
});

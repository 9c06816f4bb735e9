import type { FunctionTime } from "../analysis/profile/cpu.ts";
import type { HeapSummary } from "../analysis/profile/heap.ts";
import { weightsOf } from "../analysis/profile/recording.ts";
import type { SampledThread } from "../analysis/profile/sampler.ts";
import { hex } from "../base/numbers.ts";
import { clipped, counted } from "../base/strings.ts";
import { positionText } from "../target/frame-text.ts";
import type { HeapType, Retainers } from "../target/managed.ts";
import { threadText } from "./frames.ts";
import type { Row, Section } from "./result.ts";

const MAX_TYPE_NAME = 200;
const LEADERS = 10;

const tenths = (value: number) => Math.round(value * 10) / 10;

/** The top functions by self time, then the other top ones by total time. */
export function cpuRows(times: FunctionTime[]): Row[] {
  const leading = (key: "selfMs" | "totalMs", among: FunctionTime[]) =>
    among
      .filter((time) => time[key] > 0)
      .sort((a, b) => b[key] - a[key])
      .slice(0, LEADERS);
  const own = times.filter(({ isOwn }) => isOwn);
  return [...new Set([...leading("selfMs", times), ...leading("totalMs", own)])].map((time) => {
    const [self, total, name] = [tenths(time.selfMs), tenths(time.totalMs), clipped(time.name, 100)];
    return {
      kind: "function",
      text: `${name}${time.source ? ` ${positionText(time.source)}` : ""} self ${self} ms, total ${total} ms`,
      fields: { name, ...time.source, self_ms: self, total_ms: total },
    };
  });
}

/** The busiest, by processor time or else by the time for which they were not waiting. */
export function threadTimeRows(threads: SampledThread[]): Row[] {
  const timed = threads.map((one) => ({
    ...one,
    ms: Math.round(one.cpuMs ?? weightsOf(one).reduce((a, b) => a + b, 0)),
  }));
  const busy = timed.filter(({ ms }) => ms > 0).sort((a, b) => b.ms - a.ms);
  const rows = busy.slice(0, LEADERS).map(({ thread, cpuMs, ms, samples }) => ({
    kind: "thread",
    text: `thread ${threadText(thread)} ${cpuMs === undefined ? "busy" : "cpu"} ${ms} ms, ${counted(samples.length, "sample")}`,
    fields: {
      id: thread.id,
      name: thread.name,
      [cpuMs === undefined ? "busy_ms" : "cpu_ms"]: ms,
      samples: samples.length,
    },
  }));
  const [more, idle] = [busy.length - rows.length, timed.length - busy.length];
  const rest = [more > 0 && `${counted(more, "thread")} with less`, idle > 0 && counted(idle, "idle thread")].filter(
    Boolean,
  );
  return rest.length > 0 ? [...rows, { kind: "threads", text: rest.join(", "), fields: { more, idle } }] : rows;
}

export function sizeText(bytes: number): string {
  const [unit, scale] = Math.abs(bytes) >= 1e6 ? ["MB", 1e6] : Math.abs(bytes) >= 1e3 ? ["kB", 1e3] : ["B", 1];
  return `${tenths(bytes / scale)} ${unit}`;
}

function amounts(isDifference: boolean) {
  const signed = (value: number) => `${isDifference && value > 0 ? "+" : ""}${value}`;
  const size = (value: number) => `${isDifference && value > 0 ? "+" : ""}${sizeText(value)}`;
  return { signed, size };
}

export function heapRows({ bytes, classes }: HeapSummary, isDifference: boolean): Row[] {
  const { signed, size } = amounts(isDifference);
  return [
    { kind: "heap", text: `heap ${size(bytes)}`, fields: { bytes } },
    ...classes.map(({ name, count, self, retained }) => ({
      kind: "class",
      text: `${name} count ${signed(count)}, self ${size(self)}, retained ${size(retained)}`,
      fields: { name, count, self, retained },
    })),
  ];
}

export function heapTypeRows(all: HeapType[], shown: HeapType[], isDifference: boolean): Row[] {
  const { signed, size } = amounts(isDifference);
  const [count, bytes] = (["count", "bytes"] as const).map((key) => all.reduce((sum, type) => sum + type[key], 0));
  const rest = shown.length < all.length ? `, of which ${shown.length} follow` : "";
  return [
    {
      kind: "heap",
      text: `heap ${size(bytes ?? 0)}, ${signed(count ?? 0)} objects of ${counted(all.length, "type")}${rest}`,
      fields: { bytes, count, types: all.length },
    },
    ...shown.map((type) => ({
      kind: "class",
      text: `${clipped(type.name, MAX_TYPE_NAME)} count ${signed(type.count)}, self ${size(type.bytes)}`,
      fields: { name: type.name, count: type.count, self: type.bytes },
    })),
  ];
}

export function retainersSection({ type, total, reached, paths, notes }: Retainers): Section {
  const rows = paths.map(({ count, root, steps, sample }): Row => {
    const links = steps.map(
      (step) =>
        `${step.field ? `.${step.field}` : ""} -> ${step.skips ? "... -> " : ""}${clipped(step.type, MAX_TYPE_NAME)}`,
    );
    const path = root + links.join("");
    return {
      kind: "retainer",
      text: `${count} by ${path}${sample === undefined ? "" : ` (such as ${hex(sample)})`}`,
      fields: { count, path, sample: sample === undefined ? undefined : hex(sample) },
    };
  });
  const howToSee = paths[0]?.sample === undefined ? "" : " debug_evaluate shows one as *ADDRESS.";
  const others = reached - paths.reduce((sum, { count }) => sum + count, 0);
  return {
    rows: [
      {
        kind: "retained",
        text: `${type}: ${reached} of ${counted(total, "object")} alive`,
        fields: { type, total, reached },
      },
      ...rows,
    ],
    notes: [
      ...(others > 0 ? [`Other paths lead to ${others} more.`] : []),
      ...(reached < total ? ["No root leads to the rest, which await collection."] : []),
      ...(rows.length > 0 ? [`Each object counts for its shortest path.${howToSee}`] : []),
      ...notes,
    ],
  };
}

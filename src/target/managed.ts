// What a runtime with a garbage collector and async methods can tell.
import type { CallContext } from "../base/async.ts";
import { invalid, RingsideError } from "../base/errors.ts";
import type { Listing } from "./kernel.ts";
import type { Frame } from "./model.ts";

const NAMES_SHOWN = 10;

export interface HeapType {
  name: string;
  count: number;
  /** Of the objects themselves. */
  bytes: number;
}

/** How so many objects of a type are reached. */
export interface RetainingPath {
  count: number;
  /** One of those objects, where an address can be evaluated. */
  sample?: bigint;
  /** Such as `static Shop.Cache`. */
  root: string;
  /** `field` is where the step before has it. With `skips`, there are further objects between the two. */
  steps: { type: string; field?: string; skips?: boolean }[];
}

export interface Retainers {
  type: string;
  total: number;
  /** How many of them a root leads to. */
  reached: number;
  /** Those with the most objects. Each object counts for its shortest path alone. */
  paths: RetainingPath[];
  notes: string[];
}

export interface Heap {
  types(call: CallContext): Promise<Listing<HeapType>>;
  retainers(type: string, call: CallContext): Promise<Retainers>;
}

/** Async functions that await one another. */
export interface TaskChain {
  /** Of the outermost one's task. */
  address?: bigint;
  /** For one that the debugger lists as a thread, as it does a goroutine. Its frames call one another. */
  thread?: number;
  /** Innermost first. */
  frames: Frame[];
  /** What the innermost waits for. */
  awaits?: string;
  isRunning?: boolean;
  /** The threads that are blocked until it ends. */
  blocks: number[];
}

/** What a thread waits for inside a runtime, such as a monitor or a task. */
export interface RuntimeLock {
  kind: string;
  address: bigint;
  name?: string;
  /** The operating system's id of the thread that holds it, or that it is. */
  owner?: number;
  /** Some thread holds it, though it may not say which. */
  isOwned?: boolean;
}

/** The one of `names` that was written, with or without its namespaces, and if need be without its type arguments. */
export function typeMeant(written: string, names: string[]): string {
  const bare = (name: string) => name.replace(/\s/g, "").replaceAll("+", ".");
  const forms = [bare, (name: string) => bare(name).replace(/(?:\w+\.)+/g, "")];
  const all = [...new Set(names)];
  const rounds = [
    ...forms.map((form) => all.filter((name) => form(name) === bare(written))),
    all.filter((name) => bare(name).endsWith(`.${bare(written)}`)),
    ...forms.map((form) =>
      all.filter((name) => form(name).toLowerCase().replace(/<.*>$/, "") === form(written).toLowerCase()),
    ),
  ];
  const [only, ...others] = rounds.find((found) => found.length > 0) ?? [];
  if (only === undefined)
    throw invalid(`The heap has no object of the type ${written}.`, "Write it as debug_profile with kind heap does.");
  if (others.length === 0) return only;
  throw new RingsideError("INVALID_ARGUMENT", `${others.length + 1} types are called ${written}.`, {
    detail: [only, ...others].slice(0, NAMES_SHOWN).join("\n"),
    next: "Give the whole name of one.",
  });
}

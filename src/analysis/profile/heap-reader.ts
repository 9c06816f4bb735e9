// A process of its own, which prints its answer to the HeapQuestion in its argument.
import { createReadStream } from "node:fs";
import { parse } from "heap-snapshot-toolkit";
import type { HeapClass, HeapQuestion, HeapSummary } from "./heap.ts";
import { retainersIn } from "./heap-paths.ts";

const BY_SIZE = 15;
const BY_COUNT = 5;
const LONGEST_NAME = 100;

const classes = new Map<string, HeapClass>();

async function read(file: string) {
  const snapshot = await parse(createReadStream(file, "utf-8"));
  // DevTools names plain objects by the shapes that are common in one heap, which would differ between two.
  // biome-ignore lint/complexity/useLiteralKeys: the method is declared private.
  snapshot["applyInterfaceDefinitions"]([]);
  return snapshot;
}

/** Returns the heap's size, with the sign. */
async function add(file: string, sign: 1 | -1): Promise<number> {
  const snapshot = await read(file);
  let bytes = 0;
  for (const { name, count, self, maxRet } of Object.values(snapshot.getAggregatesByClassKey(false))) {
    const sum = classes.get(name) ?? { name: name.slice(0, LONGEST_NAME), count: 0, self: 0, retained: 0 };
    sum.count += sign * count;
    sum.self += sign * self;
    sum.retained += sign * maxRet;
    classes.set(name, sum);
    bytes += sign * self;
  }
  return bytes;
}

async function summarise(file: string, baseline: string | undefined): Promise<HeapSummary> {
  const bytes = (await add(file, 1)) + (baseline ? await add(baseline, -1) : 0);
  const present = [...classes.values()].filter(({ count, retained }) => count !== 0 || retained !== 0);
  const leading = (key: "retained" | "count", most: number) =>
    present.toSorted((a, b) => Math.abs(b[key]) - Math.abs(a[key])).slice(0, most);
  return { bytes, classes: [...new Set([...leading("retained", BY_SIZE), ...leading("count", BY_COUNT)])] };
}

// Standard output carries the answer alone.
console.log = console.error;
const { file, baseline, retainers }: HeapQuestion = JSON.parse(process.argv[2] ?? "");
const answer =
  retainers === undefined ? summarise(file, baseline) : read(file).then((heap) => retainersIn(heap, retainers));
void answer.then((found) => process.stdout.write(JSON.stringify(found)));

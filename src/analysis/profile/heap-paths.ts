// What keeps the objects of one class alive in a JavaScript heap.
import type { parse } from "heap-snapshot-toolkit";
import type { Retainers, RetainingPath } from "../../target/managed.ts";

type Snapshot = Awaited<ReturnType<typeof parse>>;
type Step = RetainingPath["steps"][number];

const MAX_PATHS = 5;
/** Of a longer path, so many steps at each end are kept. */
const END_STEPS = 5;
const LONGEST_NAME = 60;
const [UNREACHED, ROOT] = [-1, -2];

/** By ordinal, the node and the edge through which each is first reached from the program's own roots. */
function shortestPaths(snapshot: Snapshot) {
  const { nodeCount, nodeFieldCount, rootNodeIndex } = snapshot;
  const [holders, fields] = [new Int32Array(nodeCount).fill(UNREACHED), new Array<string | undefined>(nodeCount)];
  const [node, queue, postponed]: [ReturnType<Snapshot["rootNode"]>, number[], number[]] = [
    snapshot.rootNode(),
    [rootNodeIndex],
    [],
  ];
  holders[rootNodeIndex / nodeFieldCount] = ROOT;
  for (const waiting of [queue, postponed])
    for (const index of waiting) {
      node.nodeIndex = index;
      // The engine's own tables lead to everything in two steps, and say nothing.
      if (waiting === queue && node.name() === "(GC roots)") {
        postponed.push(index);
        continue;
      }
      for (const edges = node.edges(); edges.hasNext(); edges.next()) {
        const { edge } = edges;
        const [to, kind] = [edge.nodeIndex(), edge.type()];
        if (kind === "weak" || holders[to / nodeFieldCount] !== UNREACHED) continue;
        holders[to / nodeFieldCount] = index / nodeFieldCount;
        if (kind === "property" || kind === "context") fields[to / nodeFieldCount] = edge.name();
        waiting.push(to);
      }
    }
  return { holders, fields };
}

export function retainersIn(snapshot: Snapshot, type: string): Retainers {
  const { holders, fields } = shortestPaths(snapshot);
  const node = snapshot.rootNode();
  const at = (ordinal: number) => Object.assign(node, { nodeIndex: ordinal * snapshot.nodeFieldCount });
  const stepAt = (ordinal: number): Step | undefined => {
    const [kind, name, field] = [at(ordinal).type(), node.name(), fields[ordinal]?.replace(/^\d+$/, "N")];
    if (kind === "closure") return { type: `function ${name}`.trim().slice(0, LONGEST_NAME), field };
    if (name.startsWith("system / Context")) return { type: "variables", field };
    const isInternal = kind !== "object" && kind !== "synthetic" && field === undefined;
    return isInternal
      ? undefined
      : { type: (kind === "synthetic" ? name : node.className()).slice(0, LONGEST_NAME), field };
  };
  // Objects share most of their path, so each holder's is worked out once.
  const known = new Map<number, Step[]>([[ROOT, []]]);
  const pathTo = (ordinal: number) => {
    const missing: number[] = [];
    for (let up = ordinal; !known.has(up); up = holders[up] ?? ROOT) missing.push(up);
    for (const one of missing.reverse())
      known.set(one, extended(known.get(holders[one] ?? ROOT) ?? [], holders[one] === ROOT ? undefined : stepAt(one)));
    return known.get(ordinal) ?? [];
  };
  const paths = new Map<string, RetainingPath>();
  let [total, reached] = [0, 0];
  for (let ordinal = 0; ordinal < snapshot.nodeCount; ordinal++) {
    if (at(ordinal).className() !== type) continue;
    total++;
    if (holders[ordinal] === UNREACHED) continue;
    reached++;
    const [first, ...steps] = pathTo(ordinal);
    const key = JSON.stringify([first, steps]);
    const path = paths.get(key) ?? { count: 0, root: first?.type.replace(/ \/ .*/, "") ?? "", steps };
    path.count++;
    paths.set(key, path);
  }
  const leading = [...paths.values()].sort((a, b) => b.count - a.count).slice(0, MAX_PATHS);
  return { type, total, reached, paths: leading, notes: [] };
}

function extended(path: Step[], step: Step | undefined): Step[] {
  if (!step) return path;
  const [next, ...rest] = path.slice(END_STEPS + 1);
  if (path.length < 2 * END_STEPS || !next) return [...path, step];
  return [...path.slice(0, END_STEPS), { type: next.type, skips: true }, ...rest, step];
}

import { hex } from "../base/numbers.ts";
import { clipped } from "../base/strings.ts";
import { MAX_NAME_LENGTH, positionText, whereText } from "../target/frame-text.ts";
import type { Frame, Stack, Thread } from "../target/model.ts";
import { firstOwnFrame, foldRecursion, type StackItem } from "../target/stacks.ts";
import type { Row, Section } from "./result.ts";

export const MAX_DEPTH = 50_000;
const GUESSES_SHOWN = 6;

/** `marked` is for the frame whose source and locals follow, where that is not the innermost. `files` are those shown with it. */
export function frameRow(index: number, frame: Frame, marked = false, files: string[] = []): Row {
  const { function: name, module, moduleOffset, address, source, inlined, system, method, guess } = frame;
  const found = method && `(${guess ? (frame.doubtful ? "doubtful guess " : "guess ") : ""}by ${method})`;
  const words = [
    name && clipped(name, MAX_NAME_LENGTH),
    source ? positionText(source, files) : whereText(frame),
    frame.jit
      ? `(compiled at run time${frame.runtime ? ` by ${frame.runtime}` : ""})`
      : frame.runtime && !source && `(${frame.runtime})`,
    inlined && "(inlined)",
    frame.async && "(async)",
    found,
    marked && "(shown)",
  ];
  return {
    kind: "frame",
    text: `#${index} ${words.filter(Boolean).join(" ") || "unknown"}`,
    fields: {
      index,
      function: name,
      module,
      offset: moduleOffset === undefined ? undefined : hex(moduleOffset),
      address: address === undefined ? undefined : hex(address),
      file: source?.file,
      line: source?.line,
      runtime: frame.runtime,
      jit: frame.jit,
      inlined: inlined || undefined,
      async: frame.async,
      system: system || undefined,
      method,
      guess: guess || undefined,
      doubtful: frame.doubtful,
      shown: marked || undefined,
    },
  };
}

type Item = StackItem | { kind: "runtime"; index: number; last: number };

/** Around the user's frames may lie dozens of a runtime's own. Above the user's code their names tell what it asked for. */
function withoutRuntime(items: StackItem[], frames: Frame[], shown = firstOwnFrame(frames)): Item[] {
  const isManaged = frames.some(({ runtime, jit }) => runtime && !jit);
  const lastOwn = frames.findLastIndex(({ system }) => !system);
  const isQuiet = (item: StackItem | undefined) => {
    if (item?.kind !== "frame" || item.index === 0 || item.index === shown || !item.frame.system) return false;
    if (item.frame.collapsible) return lastOwn >= 0 && item.index !== shown - 1;
    if (!isManaged) return false;
    return (
      !item.frame.function || (lastOwn >= 0 && item.index > shown && (!!item.frame.runtime || item.index > lastOwn))
    );
  };
  const kept: Item[] = [];
  for (const [at, item] of items.entries()) {
    const run = kept.at(-1);
    if (run?.kind === "runtime" && (isQuiet(item) || item.kind === "repeat"))
      run.last = item.kind === "repeat" ? item.last : item.index;
    else
      kept.push(
        isQuiet(item) && isQuiet(items[at + 1]) ? { kind: "runtime", index: item.index, last: item.index } : item,
      );
  }
  return kept;
}

export const runtimeRow = (first: number, last: number): Row => ({
  kind: "gap",
  text: `#${first}-#${last} runtime`,
  fields: { first, last },
});

function itemRow(item: Item, shown: number | undefined, files: string[]): Row {
  if (item.kind === "runtime") return runtimeRow(item.index, item.last);
  if (item.kind === "frame") return frameRow(item.index, item.frame, item.index === shown && shown > 0, files);
  const { index, last, cycle } = item;
  const repeated = cycle === 1 ? `#${index - 1}` : `#${index - cycle}-#${index - 1}`;
  return { kind: "recursion", text: `#${index}-#${last} repeat ${repeated}`, fields: { first: index, last, cycle } };
}

/** A triage has room for few of the frames that a scan guessed and no symbol names. The likely ones come first. */
export function guessesLeftOut(frames: Frame[], shown?: number): Set<number> {
  const guesses = [...frames.entries()].filter(
    ([index, frame]) => frame.method === "scan" && !frame.function && index !== shown,
  );
  const ranked = guesses.sort(([, a], [, b]) => Number(!!a.doubtful) - Number(!!b.doubtful));
  return new Set(ranked.slice(GUESSES_SHOWN).map(([index]) => index));
}

/** The top of a stack in about `maxRows` rows, and the frame `shown` with its callers wherever that is. */
export function stackSection(
  { frames, truncated, total, atLimit }: Stack,
  maxRows: number,
  shown?: number,
  leftOut = new Set<number>(),
  showsAll = false,
): Section {
  const all = foldRecursion(frames, shown);
  const folded = showsAll ? all : withoutRuntime(all, frames, shown);
  const items = folded.filter(({ kind, index }) => !leftOut.has(kind === "frame" ? index : index - 1));
  const hidden = folded.length - items.length;
  const at = items.findIndex((item) => item.index === shown);
  const half = Math.ceil(maxRows / 2);
  const resume = at >= maxRows ? at : half;
  const kept = [...items.slice(0, half), ...items.slice(resume, resume + maxRows - half)];
  const files = [...new Set(kept.flatMap((item) => (item.kind === "frame" && item.frame.source?.file) || []))];
  const rows = kept.map((item) => itemRow(item, shown, files));
  if (resume > half) {
    const [first, last] = [items[half]?.index ?? 0, (shown ?? 0) - 1];
    rows.splice(half, 0, { kind: "gap", text: `#${first}-#${last} left out`, fields: { first, last } });
  }
  if (kept.length === folded.length && !truncated) return { rows };
  const canReadMore = truncated && !atLimit && frames.length < MAX_DEPTH;
  const depth = canReadMore ? Math.min(MAX_DEPTH, Math.max(1000, 10 * frames.length)) : frames.length;
  const size = total ?? `more than ${frames.length}`;
  const more =
    hidden === 0
      ? "More frames"
      : `${hidden} more ${hidden === 1 ? "guess" : "guesses"}${truncated || kept.length < items.length ? ", and other frames" : ""}`;
  const cut = `The stack is cut: it has ${size} frames, and only the first ${frames.length} can be read.`;
  return {
    rows,
    notes: [
      ...(canReadMore || kept.length < folded.length ? [`${more}: debug_snapshot with depth ${depth}.`] : []),
      ...(truncated && !canReadMore ? [cut] : []),
    ],
  };
}

export function threadText({ id, name }: Thread): string {
  return name ? `${id} "${name}"` : `${id}`;
}

export function threadRow(thread: Thread, faulting: boolean): Row {
  return {
    kind: "thread",
    text: `${faulting ? "faulting thread" : "thread"} ${threadText(thread)}`,
    fields: { id: thread.id, name: thread.name, faulting },
  };
}

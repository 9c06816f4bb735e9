// The rows of debug_list.
import type { ExportEntry, ImportEntry } from "../analysis/memory/links.ts";
import type { MarkedRegion } from "../analysis/memory/regions.ts";
import type { FoundString } from "../analysis/memory/strings.ts";
import { hex } from "../base/numbers.ts";
import { clipped } from "../base/strings.ts";
import { processText } from "../session/processes.ts";
import { positionText } from "../target/frame-text.ts";
import type { TaskChain } from "../target/managed.ts";
import type { Driver, Handle, ProcessEntry, Thread } from "../target/model.ts";
import { threadText } from "./frames.ts";
import type { Row } from "./result.ts";

const MAX_THREADS_TEXT = 60;

export const words = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(" ");

export function driverRow({ name, path, base, size, date, thirdParty, unloaded }: Driver): Row {
  return {
    kind: "driver",
    text: words(
      name,
      `${hex(base)}-${hex(base + BigInt(size))}`,
      date,
      thirdParty && "(third party)",
      unloaded && "(unloaded)",
      thirdParty && path,
    ),
    fields: { name, base: hex(base), size, date, third_party: thirdParty, unloaded, path },
  };
}

export function listedThreadRow(thread: Thread, stopped: boolean): Row {
  const { id, name, record: { started, cpuMs, entry, suspended } = {} } = thread;
  return {
    kind: "thread",
    text: words(
      `thread ${threadText(thread)}`,
      stopped && "(current)",
      suspended && "(suspended)",
      started && `started ${started}`,
      entry && `at ${entry}`,
      cpuMs !== undefined && `cpu ${cpuMs} ms`,
    ),
    fields: { id, name, current: stopped || undefined, suspended, started, entry, cpu_ms: cpuMs },
  };
}

export function regionRow({ base, size, readable, protection, use, name, ...marks }: MarkedRegion): Row {
  return {
    kind: "region",
    text: words(
      `${hex(base)}-${hex(base + size)}`,
      protection ?? (!readable && "unreadable"),
      use,
      name,
      marks.privateCode && "(executable, from no file)",
      marks.unlistedImage && "(PE image that the loader does not list)",
    ),
    fields: {
      ...{ base: hex(base), size: hex(size), readable, protection, use, name },
      private_code: marks.privateCode || undefined,
      unlisted_image: marks.unlistedImage || undefined,
    },
  };
}

export function importRow({ library, name, slot, delayed }: ImportEntry): Row {
  return {
    kind: "import",
    text: words(`${library}!${name ?? "?"} via ${hex(slot)}`, delayed && "(delay-loaded)"),
    fields: { library, name, slot: hex(slot), delayed: delayed || undefined },
  };
}

export function exportRow({ name, ordinal, address, forward }: ExportEntry): Row {
  const at = address === undefined ? undefined : hex(address);
  return {
    kind: "export",
    text: words(name, `#${ordinal}`, at, forward && `-> ${forward}`),
    fields: { name, ordinal, address: at, forward },
  };
}

export function stringRow(base: bigint, { offset, text, isWide }: FoundString): Row {
  const address = hex(base + BigInt(offset));
  return {
    kind: "string",
    text: `${address} ${isWide ? "L" : ""}"${text}"`,
    fields: { address, value: text, utf16: isWide || undefined },
  };
}

export function handleRow({ value, type, name, access, thread, pid }: Handle): Row {
  const id = type === "Thread" ? thread : type === "Process" ? pid : undefined;
  const rights = access === undefined ? undefined : hex(access);
  return {
    kind: "handle",
    text: words(hex(value), type, id !== undefined && `${id}`, name, rights && `access ${rights}`),
    fields: { handle: hex(value), type, id, name, access: rights },
  };
}

export function processRow(entry: ProcessEntry): Row {
  const { pid, name, parent, engine, command } = entry;
  return { kind: "process", text: processText(entry), fields: { pid, name, parent, engine, command } };
}

/** Chains that stand at the same places are one row. Those that block a thread come first, and then the most. */
export function taskRows(chains: TaskChain[]): Row[] {
  const alike = new Map<string, TaskChain[]>();
  for (const chain of chains) {
    const places = chain.frames
      .toReversed()
      .map(({ function: name, source }) => words(name, source && positionText(source)));
    const text =
      [...folded(places), chain.awaits].filter(Boolean).join(chain.thread === undefined ? " awaits " : " > ") +
      (chain.isRunning ? " (running)" : "");
    const group = alike.get(text) ?? [];
    alike.set(text, group);
    group.push(chain);
  }
  return [...alike]
    .map(([chain, all]) => ({
      chain,
      count: all.length,
      address: all[0]?.address,
      threads: all.flatMap(({ thread }) => thread ?? []),
      blocks: all.flatMap(({ blocks }) => blocks),
    }))
    .sort((a, b) => b.blocks.length - a.blocks.length || b.count - a.count)
    .map(({ chain, count, address, threads, blocks }) => ({
      kind: "task",
      text: words(
        count > 1 && `${count} times:`,
        chain,
        address !== undefined && `(task ${hex(address)})`,
        threads.length > 0 && `(thread ${clipped(threads.join(", "), MAX_THREADS_TEXT)})`,
        blocks.length > 0 && `blocks thread ${blocks.join(", ")}`,
      ),
      fields: {
        chain,
        count,
        address: address === undefined ? undefined : hex(address),
        threads: threads.join(", ") || undefined,
        blocks: blocks.join(", ") || undefined,
      },
    }));
}

/** A function that awaits itself is named once. */
function folded(places: string[]): string[] {
  const runs: { place: string; count: number }[] = [];
  for (const place of places) {
    const last = runs.at(-1);
    if (last?.place === place) last.count++;
    else runs.push({ place, count: 1 });
  }
  return runs.map(({ place, count }) => (count > 1 ? `${place} (${count} deep)` : place));
}

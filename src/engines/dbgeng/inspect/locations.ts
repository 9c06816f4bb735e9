// The addresses that a location stands for.

import { win32 } from "node:path";
import { backgroundContext, NO_WAIT } from "../../../base/async.ts";
import { invalid } from "../../../base/errors.ts";
import { hex } from "../../../base/numbers.ts";
import { mayBeMeant } from "../../../symbols/library-sources.ts";
import { bestMatches } from "../../../symbols/source.ts";
import type { Disassembly, Memory } from "../../../target/capabilities.ts";
import { addressAtOffset } from "../../../target/locations.ts";
import type { BreakpointSite, FrameRef, Location, NamedLocation } from "../../../target/model.ts";
import type { Debuggee } from "./debuggee.ts";
import { entriesOf, filesOf, isFunctionNamed, isNamed, lackingPdbs } from "./functions.ts";
import type { KernelView } from "./kernel.ts";
import type { LoadedModule } from "./modules.ts";
import { isSourceLine, nameAddresses } from "./names.ts";
import { afterPrologue } from "./prologue.ts";
import type { Stacks } from "./stack/stacks.ts";
import type { ThreadTable } from "./threads.ts";
import type { FrameValues } from "./values/frame-values.ts";
import { basicType } from "./values/types.ts";
import type { Variables } from "./values/variables.ts";
/** DEBUG_GSEL_* */
export const LINES = { exact: 0, inlined: 0x10, nextWithCode: 0xc };
const NO_SYMBOL_LOADS = 1;
const FETCH_MS = 10_000;
/** The engine rewrites every breakpoint at each stop. */
const MAX_PLACES = 256;
const MAX_PROLOGUE_BYTES = 256n;
const MAX_INLINING = 32;

/** C#'s types that do not read as signed integers. */
// biome-ignore format: a table
const NATIVE_TYPES: Record<string, string> = {
  bool: "bool", float: "float", double: "double", char: "wchar_t", byte: "unsigned int", ushort: "unsigned int", uint: "unsigned int", ulong: "unsigned int",
};

interface View {
  valuesAt(place: FrameRef): Promise<FrameValues>;
  debuggee: Debuggee;
  threads: ThreadTable;
  stacks: Stacks;
  variables: Variables;
  memory: Memory;
  disassembly: Disassembly;
  kernel: KernelView | undefined;
}

/** `why` is for when there are no addresses. */
export interface ResolvedLocation {
  addresses: bigint[];
  why: string;
  /** How many there are, if `addresses` is only the first of them. */
  total?: number;
  /** What was asked for, if the first address is in a copy of it that was inlined. */
  inlined?: string;
}

/** Looks only in `modules`, which may be just the one that has loaded. */
export async function resolveLocation(
  view: View,
  location: Location,
  modules: readonly LoadedModule[],
): Promise<ResolvedLocation> {
  if (location.kind === "line") return resolveLine(view, location.file, location.line, modules);
  if (location.kind === "address") return resolveAddress(view, location.address);
  if (location.kind === "offset") {
    const entryOf = async (name: string, module?: string) =>
      (await entriesOf(view, name, module, modules)).addresses[0];
    const aliased = [...modules, ...modules.map((module) => ({ ...module, name: module.alias }))];
    const found = await addressAtOffset(location, aliased, entryOf);
    return typeof found === "string" ? { addresses: [], why: found } : resolveAddress(view, found);
  }
  const { addresses, copies = [], why } = await entriesOf(view, location.name, location.module, modules);
  const first = await Promise.all(addresses.slice(0, MAX_PLACES).map((entry) => afterPrologue(view, entry)));
  const total = addresses.length + copies.length;
  return {
    addresses: [...new Set([...first, ...copies])].slice(0, MAX_PLACES),
    why,
    total: total > MAX_PLACES ? total : undefined,
    inlined: addresses.length === 0 ? location.name : undefined,
  };
}

/** The first byte of a function, or where a breakpoint on the line would go. */
export async function locate(view: View, location: NamedLocation, near = 0n): Promise<bigint | undefined> {
  const { all } = view.debuggee.modules;
  if (location.kind === "line") {
    const { addresses } = await resolveLine(view, location.file, location.line, all);
    const { start = 0n, size = 0 } = (near && (await view.stacks.procedureAt(near))) || {};
    return addresses.find((address) => address >= start && address < start + BigInt(size)) ?? addresses[0];
  }
  // A dump's symbols are fetched only for the modules that something has needed.
  const named = all.filter((module) => location.module !== undefined && isNamed(module, location.module));
  await view.debuggee.modules.fetch(named, backgroundContext(FETCH_MS));
  return (await entriesOf(view, location.name, location.module, all)).addresses[0];
}

export async function describeLocation(
  { debuggee }: View,
  { addresses, total, inlined }: ResolvedLocation,
): Promise<string> {
  const [address = 0n] = addresses;
  const [{ function: name, source } = {}] = await nameAddresses(debuggee, [{ address }]);
  const position = source ? `${win32.basename(source.file)}:${source.line}` : debuggee.modules.locate(address);
  const count = total ? `only ${addresses.length} of ${total} places: narrow the name` : `${addresses.length} places`;
  const more = addresses.length > 1 && `(${count})`;
  return [inlined && `${inlined} inlined in`, name, position ?? hex(address), more].filter(Boolean).join(" ");
}

/** How many inlined calls begin where a thread has reached `location`, within the line or function that was meant. */
export async function inlinedWithin({ stacks }: View, thread: number, location: Location): Promise<number> {
  stacks.hideInlined(thread, 0);
  const { frames } = await stacks.read(thread, MAX_INLINING, NO_WAIT);
  const meant = frames.findIndex(
    ({ inlined, source, function: name = "" }) =>
      !inlined ||
      (location.kind === "line"
        ? source?.line === location.line
        : location.kind === "function" && isFunctionNamed(name, location.name)),
  );
  return Math.max(0, meant);
}

async function resolveAddress({ debuggee }: View, address: bigint): Promise<ResolvedLocation> {
  const readable = (await debuggee.space.read(address, 1)).length > 0;
  return { addresses: readable ? [address] : [], why: "no memory is at this address yet" };
}

async function resolveLine(view: View, file: string, line: number, modules: readonly LoadedModule[]) {
  const recorded = new Map<string, LoadedModule[]>();
  for (const module of modules)
    for (const path of await filesOf(module)) {
      if (!recorded.has(path)) recorded.set(path, []);
      recorded.get(path)?.push(module);
    }
  const paths = bestMatches(
    file,
    [...recorded.keys()].filter((path) => mayBeMeant(path, file)),
  );
  if (paths.length === 0)
    return { addresses: [], why: `no loaded module's PDB has this file${await lackingPdbs(view, modules)}` };
  const found = [];
  for (const path of paths)
    for (const module of recorded.get(path) ?? []) found.push(await startsOfLine(view, module, path, line));
  const own = found.flatMap((one) => one.own);
  const addresses = [...new Set([...own, ...found.flatMap((one) => one.copies)])];
  const holders = paths.flatMap((path) => recorded.get(path) ?? []);
  const damage = addresses.length > 0 ? "" : await lackingPdbs(view, holders);
  const inlined = own.length === 0 ? `${win32.basename(file)}:${line}` : undefined;
  return { addresses, inlined, why: damage.slice(2) || "neither this line nor a later one has code" };
}

async function startsOfLine(view: View, module: LoadedModule, file: string, line: number) {
  const { debuggee } = view;
  const { client, space, modules } = debuggee;
  await modules.readSymbols([module]);
  const find = async (flags: number) =>
    (await client.call("findLine", { file, line, flags: flags | NO_SYMBOL_LOADS }))
      .map((entry) => ({ ...entry, address: space.fromEngine(entry.address) }))
      .filter((entry) => modules.at(entry.address) === module && entry.line >= line && isSourceLine(entry.line))
      .sort((a, b) => (a.address < b.address ? -1 : 1));
  const [exact, inlined] = await Promise.all([find(LINES.exact), find(LINES.inlined)]);
  const own = exact.length + inlined.length > 0 ? exact : await find(LINES.nextWithCode);
  // The head of a loop is in several pieces. It counts where it begins, once in each function that it was made into.
  const names = await nameAddresses(debuggee, own);
  const starts = own.map(({ address }, index) => address - (names[index]?.displacement ?? 0n));
  const firsts = own.filter((_, index) => starts.indexOf(starts[index] ?? 0n) === index);
  const copies = inlined.filter(({ address }) => !own.some((entry) => entry.address === address));
  const ready = async (address: bigint) => {
    const start = starts[own.findIndex((entry) => entry.address === address)] ?? address;
    const body = address - start < MAX_PROLOGUE_BYTES ? await afterPrologue(view, start) : address;
    return body > address ? body : address;
  };
  return {
    own: await Promise.all(firsts.map(({ address }) => ready(address))),
    copies: copies.map(({ address }) => address),
  };
}

/** The bytes that a data breakpoint means. Throws unless a debug register can watch them. */
export async function resolveWatch(view: View, site: BreakpointSite & { kind: "data" }) {
  const { debuggee, variables, stacks } = view;
  const { expression, place } = site;
  const isAddress = /^\s*(?:0x[\da-f]+|\d+)\s*$|^\s*&/i.test(expression);
  const values = await view.valuesAt(place);
  const address = debuggee.space.fromEngine(await values.numberOf(isAddress ? expression : `&(${expression})`));
  const size = site.size ?? (isAddress ? 1 : Number(await values.numberOf(`sizeof(${expression})`)));
  const sizes = [1, 2, 4, 8].filter((one) => one <= debuggee.machine.pointerSize);
  if (sizes.includes(size) && address % BigInt(size) === 0n) {
    const { type: name = "" } = !isAddress && (await stacks.managedAt(place)) ? await values.evaluate(expression) : {};
    const own = isAddress
      ? undefined
      : name
        ? basicType(NATIVE_TYPES[name] ?? "long long", size)
        : (await variables.valueOf(expression, place)).type;
    const type = own?.size === size ? own : basicType("unsigned long long", size);
    const read = async () => (await variables.describe("", { type, at: address })).value;
    return { address, size, onRead: site.access === "readwrite", read };
  }
  const next = `Give a size of ${sizes.join(", ")} that divides the address, or name a member.`;
  throw invalid(`The processor cannot watch ${size} bytes at ${hex(address)}.`, next);
}

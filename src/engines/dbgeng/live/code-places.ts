// The addresses that a location stands for.
import { win32 } from "node:path";
import type { Location } from "../../../debugger/model.ts";
import { hex } from "../../../debugger/numbers.ts";
import { backgroundJob } from "../../../platform/job.ts";
import { sourceFiles } from "../../../symbols/pdb/checksums.ts";
import { bestMatches } from "../../../symbols/source.ts";
import type { LoadedModule } from "../modules.ts";
import { nameAddresses } from "../names.ts";
import type { ProcessView } from "../process-view.ts";

/** DEBUG_GSEL_* */
export const LINES = { exact: 0, inlined: 0x10, nextWithCode: 0xc };
/** DIA's tags for a function and a public name. */
const CODE_TAGS = [5, 10];
const MAX_INLINING = 32;
const MAX_PROLOGUE_INSTRUCTIONS = 32;
const BRANCH = /^(?:j\w+|ret\w*|call|b|bl|br|blr|b\.\w+|[ct]bn?z)\b/;
const PROLOGUE_CALL = /chkstk|alloca|__main\b|JustMyCode/;

/** `why` is for when there are no addresses. */
export interface Places {
  addresses: bigint[];
  why: string;
}

/** Looks only in `modules`, which may be just the one that has loaded. */
export function placesOf(view: ProcessView, location: Location, modules: readonly LoadedModule[]): Promise<Places> {
  if (location.kind === "line") return placesOfLine(view, location.file, location.line, modules);
  if (location.kind === "function") return placesOfFunction(view, location.name, location.module, modules);
  return placesOfAddress(view, location.address);
}

export async function describePlaces({ debuggee }: ProcessView, addresses: bigint[]): Promise<string> {
  const [address = 0n] = addresses;
  const [{ function: name, source } = {}] = await nameAddresses(debuggee, [{ address }]);
  const position = source ? `${win32.basename(source.file)}:${source.line}` : debuggee.modules.locate(address);
  const more = addresses.length > 1 && `(${addresses.length} places)`;
  return [name, position ?? hex(address), more].filter(Boolean).join(" ");
}

/** How many inlined calls begin where a thread has reached `location`, within the line or function that was meant. */
export async function inlinedWithin({ stacks }: ProcessView, thread: number, location: Location): Promise<number> {
  stacks.hideInlined(thread, 0);
  const { frames } = await stacks.read(thread, MAX_INLINING, backgroundJob(0));
  const meant = frames.findIndex(
    ({ inlined, source }) => !inlined || (location.kind === "line" && source?.line === location.line),
  );
  return Math.max(0, meant);
}

/** Whether the expression of a data breakpoint is an address, as against the value that lies there. */
export function isAddress(expression: string): boolean {
  return /^\s*(?:0x[\da-f]+|\d+)\s*$|^\s*&/i.test(expression);
}

function isNamed({ name, alias }: Pick<LoadedModule, "name" | "alias">, wanted: string): boolean {
  return [name, win32.parse(name).name, alias].some((one) => one.toLowerCase() === wanted.toLowerCase());
}

async function placesOfAddress({ debuggee }: ProcessView, address: bigint): Promise<Places> {
  const readable = (await debuggee.space.read(address, 1)).length > 0;
  return { addresses: readable ? [address] : [], why: "no memory is at this address yet" };
}

async function placesOfLine(view: ProcessView, file: string, line: number, modules: readonly LoadedModule[]) {
  const recorded = new Map<string, LoadedModule[]>();
  for (const module of modules)
    for (const path of module.found?.pdb ? await sourceFiles(module.found.pdb) : [])
      recorded.set(path, [...(recorded.get(path) ?? []), module]);
  const paths = bestMatches(file, [...recorded.keys()]);
  if (paths.length === 0) return { addresses: [], why: `no loaded module's PDB has this file${lackingPdbs(modules)}` };
  const addresses: bigint[] = [];
  for (const path of paths)
    for (const module of recorded.get(path) ?? []) addresses.push(...(await startsOfLine(view, module, path, line)));
  return { addresses: [...new Set(addresses)], why: "neither this line nor a later one has code" };
}

async function startsOfLine(view: ProcessView, module: LoadedModule, file: string, line: number) {
  const { debuggee } = view;
  const { link, space, modules } = debuggee;
  await modules.readSymbols();
  const find = async (flags: number) =>
    (await link.call("findLine", { file, line, flags }))
      .map((entry) => ({ ...entry, address: space.fromEngine(entry.address) }))
      .filter((entry) => modules.at(entry.address) === module && entry.line >= line)
      .sort((a, b) => (a.address < b.address ? -1 : 1));
  const [exact, inlined] = await Promise.all([find(LINES.exact), find(LINES.inlined)]);
  const own = exact.length + inlined.length > 0 ? exact : await find(LINES.nextWithCode);
  // The head of a loop is in several pieces. It counts where it begins, once in each function that it was made into.
  const names = await nameAddresses(debuggee, own);
  const starts = own.map(({ address }, index) => address - (names[index]?.displacement ?? 0n));
  const firsts = own.filter((_, index) => starts.indexOf(starts[index] ?? 0n) === index);
  const copies = inlined.filter(({ address }) => !own.some((entry) => entry.address === address));
  return [
    ...(await Promise.all(firsts.map(({ address }) => afterPrologue(view, address)))),
    ...copies.map(({ address }) => address),
  ];
}

async function placesOfFunction(
  view: ProcessView,
  name: string,
  inModule: string | undefined,
  all: readonly LoadedModule[],
) {
  const { link, space } = view.debuggee;
  const modules = all.filter((module) => inModule === undefined || isNamed(module, inModule));
  if (modules.length === 0) return { addresses: [], why: "its module has not loaded yet" };
  const search = async (among: LoadedModule[]) => {
    const found = await Promise.all(among.map(({ alias }) => link.call("findSymbol", { name: `${alias}!${name}` })));
    const code = found.flat().filter(({ tag }) => CODE_TAGS.includes(tag));
    return [...new Set(code.map(({ address }) => space.fromEngine(address)))];
  };
  const own = await search(modules.filter(({ system }) => !system));
  const entries = own.length > 0 ? own : await search(modules.filter(({ system }) => system));
  const addresses = await Promise.all(entries.map((entry) => afterPrologue(view, entry)));
  return { addresses, why: `no loaded module has a function of this name${lackingPdbs(modules)}` };
}

/** At a function's first byte its arguments are not yet where the symbols say. */
export async function afterPrologue({ debuggee, disassembly }: ProcessView, entry: bigint): Promise<bigint> {
  const [{ displacement, source: head } = {}] = await nameAddresses(debuggee, [{ address: entry }]);
  if (!head || displacement !== 0n) return entry;
  for (const { address, text, source } of await disassembly.read(entry, MAX_PROLOGUE_INSTRUCTIONS).catch(() => [])) {
    if (source && source.line !== head.line) return address;
    if (BRANCH.test(text) && !PROLOGUE_CALL.test(text)) break;
  }
  return entry;
}

function lackingPdbs(modules: readonly LoadedModule[]): string {
  const names = modules.filter(({ system, found }) => !system && !found?.pdb).map(({ name }) => name);
  return names.length > 0 ? `; no PDB was found for ${names.slice(0, 3).join(", ")}` : "";
}

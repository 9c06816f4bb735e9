import { backgroundJob } from "../../../platform/job.ts";
import { parseImageHeaders } from "../../../symbols/pe.ts";
import type { SymbolSearch } from "../../../symbols/search.ts";
import type { TargetFacts } from "../addon.ts";
import { examine } from "../debuggee.ts";
import type { Link } from "../link.ts";
import { X86 } from "../machine.ts";
import { ProcessView } from "../process-view.ts";
import { Variables } from "../values/variables.ts";

export interface Process {
  /** The engine's own. */
  id: number;
  facts: TargetFacts;
  view: ProcessView;
  /** Modules have come or gone since they were last listed. */
  stale: boolean;
}

/** The processes of one engine: the one that was opened, and the children that it follows. */
export class Processes {
  readonly #link: Link;
  readonly #search: SymbolSearch;
  readonly #local: boolean;
  readonly #Values: typeof Variables;
  readonly #known = new Map<number, Process>();

  constructor(link: Link, search: SymbolSearch, local: boolean, Values = Variables) {
    this.#Values = Values;
    this.#link = link;
    this.#search = search;
    this.#local = local;
  }

  get all(): Process[] {
    return [...this.#known.values()];
  }

  known(id: number): Process | undefined {
    return this.#known.get(id);
  }

  /** With its modules up to date. */
  async get(id: number): Promise<Process> {
    const process = this.#known.get(id) ?? (await this.#examine(id));
    this.#known.set(id, process);
    if (process.stale) await process.view.debuggee.modules.refresh(backgroundJob(0));
    process.stale = false;
    return process;
  }

  ended(id: number): void {
    this.#known.delete(id);
  }

  async #examine(id: number): Promise<Process> {
    const link = this.#link.inProcess(id);
    const reported = await link.call("describeTarget", {});
    const machine = !reported.kernel && (await is32Bit(link)) ? X86.code : reported.actualMachine;
    const facts = { ...reported, machine };
    return {
      id,
      facts,
      view: new ProcessView(examine(link, facts, this.#search, { local: this.#local }), this.#Values),
      stale: true,
    };
  }
}

/** The engine tells only what the system is. A .NET program has an x86 header even where it runs as 64-bit. */
async function is32Bit(link: Link): Promise<boolean> {
  const modules = await link.call("modules", {});
  if (modules.some(({ alias }) => alias?.toLowerCase() === "wow64")) return true;
  const [first] = modules;
  if (!first || modules.some(({ base }) => base >> 32n !== 0n)) return false;
  const headers = await parseImageHeaders((rva, size) =>
    link.call("readMemory", { address: first.base + BigInt(rva), size, physical: false }),
  ).catch(() => undefined);
  return headers?.machine === X86.code;
}

export function programName({ view }: Process): string {
  const { all } = view.debuggee.modules;
  return (all.find(({ name }) => /\.exe$/i.test(name)) ?? all[0])?.name ?? "a process";
}

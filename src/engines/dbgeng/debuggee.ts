import type { SymbolSearch } from "../../symbols/search.ts";
import type { TargetFacts } from "./addon.ts";
import { AddressSpace } from "./address-space.ts";
import type { Minidump } from "./dump/minidump.ts";
import type { Link } from "./link.ts";
import { type Machine, machineOf } from "./machine.ts";
import { ModuleTable, type Provenance } from "./modules.ts";

/** What every part of a DbgEng target works on. */
export interface Debuggee {
  link: Link;
  /** That of the program's own code: x86 for a 32-bit process on a 64-bit system. */
  machine: Machine;
  kernel: boolean;
  space: AddressSpace;
  modules: ModuleTable;
  minidump?: Minidump;
}

export function examine(
  link: Link,
  facts: TargetFacts,
  search: SymbolSearch,
  from: Omit<Provenance, "kernel">,
): Debuggee {
  const { kernel } = facts;
  const machine = machineOf(facts.machine);
  const space = new AddressSpace(link, machine, machineOf(facts.actualMachine));
  return {
    link,
    machine,
    kernel,
    space,
    minidump: from.minidump,
    modules: new ModuleTable(link, space, search, { ...from, kernel }),
  };
}

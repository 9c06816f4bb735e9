import { CodeMap } from "../../../symbols/pdb/code-map.ts";
import { type ImageSection, parseImageHeaders } from "../../../symbols/pe.ts";
import type { Debuggee } from "../debuggee.ts";
import type { LoadedModule } from "../modules.ts";
import { CALL_BYTES, endsInCall } from "./calls.ts";

/** An image's first page holds its headers. */
const FIRST_CODE = 0x1000;
const PAGE_EXECUTE_ANY = 0xf0;
const MAX_VERDICTS = 100_000;

interface Facts {
  /** The files from which the rest was learnt. */
  files: string;
  sections?: Promise<readonly ImageSection[] | undefined>;
  hasImage?: Promise<boolean>;
  map?: Promise<CodeMap | undefined>;
  verdicts: Map<number, boolean>;
}

/** What is known of the code of the target's modules, from their images, their PDBs and the target's memory. */
export class Code {
  readonly #debuggee: Debuggee;
  readonly #facts = new WeakMap<LoadedModule, Facts>();

  constructor(debuggee: Debuggee) {
    this.#debuggee = debuggee;
  }

  /** Whether the engine has what it needs to unwind a frame here: the module's image, as a file or in memory. */
  async hasImage(address: bigint): Promise<boolean> {
    const module = this.#debuggee.modules.at(address);
    if (!module) return false;
    if (module.found?.image) return true;
    const facts = this.#factsOf(module);
    facts.hasImage ??= this.#isInMemory(module);
    return facts.hasImage;
  }

  async mapAt(address: bigint): Promise<{ map: CodeMap; rva: number } | undefined> {
    const module = this.#debuggee.modules.at(address);
    const map = module && (await this.#mapOf(module));
    return map && { map, rva: Number(address - module.base) };
  }

  /** False where anything at hand shows that this is not code. */
  async isCode(address: bigint): Promise<boolean> {
    const module = this.#debuggee.modules.at(address);
    if (!module) return false;
    const rva = Number(address - module.base);
    const sections = (await this.#headerSections(module)) ?? (await this.#mapOf(module))?.sections;
    if (sections) return sections.some((each) => each.executable && rva >= each.rva && rva <= each.rva + each.size);
    const protect = this.#debuggee.minidump?.regionAt(address)?.protect;
    return rva >= FIRST_CODE && (!protect || (protect & PAGE_EXECUTE_ANY) !== 0);
  }

  /** False where anything at hand shows that no call returns here. */
  async isReturnAddress(address: bigint): Promise<boolean> {
    const module = this.#debuggee.modules.at(address);
    if (!module) return false;
    const { verdicts } = this.#factsOf(module);
    const rva = Number(address - module.base);
    const verdict = verdicts.get(rva) ?? ((await this.isCode(address)) && (await this.#followsCall(module, rva)));
    if (verdicts.size < MAX_VERDICTS) verdicts.set(rva, verdict);
    return verdict;
  }

  async #followsCall(module: LoadedModule, rva: number): Promise<boolean> {
    const { machine, space } = this.#debuggee;
    if (rva < CALL_BYTES || (machine.name === "ARM64" && rva % 4 !== 0)) return false;
    const before = await space.read(module.base + BigInt(rva - CALL_BYTES), CALL_BYTES);
    if (before.length === CALL_BYTES) return endsInCall(machine, before);
    const map = await this.#mapOf(module);
    // A pointer to a function is the commonest thing to mistake for a return address.
    return map ? !(await map.isEntryPoint(rva)) : rva !== FIRST_CODE;
  }

  async #isInMemory(module: LoadedModule): Promise<boolean> {
    const sections = (await this.#headerSections(module)) ?? [];
    const needed = sections.find(({ name }) => name === ".pdata") ?? sections.find(({ executable }) => executable);
    if (!needed) return false;
    const ends = [needed.rva, needed.rva + needed.size - 1];
    const bytes = await Promise.all(ends.map((rva) => this.#debuggee.space.read(module.base + BigInt(rva), 1)));
    return bytes.every(({ length }) => length > 0);
  }

  #headerSections(module: LoadedModule): Promise<readonly ImageSection[] | undefined> {
    const facts = this.#factsOf(module);
    facts.sections ??= parseImageHeaders((rva, size) =>
      this.#debuggee.space.read(module.base + BigInt(rva), size),
    ).then(
      ({ sections }) => sections,
      () => undefined,
    );
    return facts.sections;
  }

  async #mapOf(module: LoadedModule): Promise<CodeMap | undefined> {
    const pdb = module.found?.pdb;
    if (!pdb) return undefined;
    const facts = this.#factsOf(module);
    facts.map ??= CodeMap.read(pdb).catch(() => undefined);
    return facts.map;
  }

  #factsOf(module: LoadedModule): Facts {
    const files = `${module.found?.image}\0${module.found?.pdb}`;
    const known = this.#facts.get(module);
    if (known?.files === files) return known;
    const facts = { files, verdicts: new Map() };
    this.#facts.set(module, facts);
    return facts;
  }
}

import { MalformedError } from "../bytes.ts";
import { type ImageSection, parseSections } from "../pe.ts";
import { Dbi, type DbiModule } from "./dbi.ts";
import { type StackVariable, stackVariablesAt } from "./locals.ts";
import { type Msf, withMsf } from "./msf.ts";
import { type NameTable, readNameTable } from "./names.ts";
import type { Contribution, FrameData, Procedure } from "./records.ts";
import { parseContributions, parseEntryPoints, parseFpo, parseFrameData, parseProcedures, rangeAt } from "./records.ts";

/** A larger table is done without. */
const MAX_TABLE_BYTES = 64 * 2 ** 20;
/** Of object files' symbols, in all. */
const MAX_SYMBOL_BYTES = 256 * 2 ** 20;
const MAX_SECTION_BYTES = 1024 * 40;
const SIGNATURE_SIZE = 4;

interface Tables {
  sections: ImageSection[];
  modules: DbiModule[];
  contributions: Contribution[];
  entryPoints: Set<number>;
  frameData: FrameData[];
  fpo: FrameData[];
  nameAt: NameTable;
}

/** What a PDB knows of its image's code. An object file's symbols are read when an address in it is first asked about. */
export class CodeMap {
  readonly #procedures = new Map<number, Promise<Procedure[]>>();
  #symbolBytes = 0;
  #variables: { rva: number; found: Promise<StackVariable[]> } | undefined;

  private constructor(
    private readonly file: string,
    private readonly tables: Tables,
  ) {}

  /** Throws MalformedError for a PDB that is damaged, or whose addresses are not the image's. */
  static async read(file: string): Promise<CodeMap> {
    return new CodeMap(file, await withMsf(file, readTables));
  }

  get sections(): readonly ImageSection[] {
    return this.tables.sections;
  }

  /** Whether a function, or an object file's code, begins here. */
  async isEntryPoint(rva: number): Promise<boolean> {
    const { entryPoints, contributions } = this.tables;
    if (entryPoints.has(rva) || rangeAt(contributions, rva)?.rva === rva) return true;
    return (await this.procedureAt(rva))?.rva === rva;
  }

  async procedureAt(rva: number): Promise<Procedure | undefined> {
    const index = rangeAt(this.tables.contributions, rva)?.module;
    if (index === undefined) return undefined;
    const procedures = this.#procedures.get(index) ?? this.#readProcedures(index).catch(() => []);
    this.#procedures.set(index, procedures);
    return rangeAt(await procedures, rva);
  }

  /** The last answer is kept, for a condition that asks at every hit. */
  stackVariablesAt(rva: number): Promise<StackVariable[]> {
    const read = async () => {
      const symbols = await this.#readSymbols(rangeAt(this.tables.contributions, rva)?.module ?? -1);
      return stackVariablesAt(symbols, this.tables.sections, rva);
    };
    if (this.#variables?.rva !== rva) this.#variables = { rva, found: read().catch(() => []) };
    return this.#variables.found;
  }

  frameDataAt(rva: number): FrameData<string> | undefined {
    const data = rangeAt(this.tables.frameData, rva) ?? rangeAt(this.tables.fpo, rva);
    return data && { ...data, program: data.program === undefined ? undefined : this.tables.nameAt(data.program) };
  }

  async #readProcedures(index: number): Promise<Procedure[]> {
    const { symbolsSize = 0 } = this.tables.modules[index] ?? {};
    if (symbolsSize > MAX_TABLE_BYTES || this.#symbolBytes + symbolsSize > MAX_SYMBOL_BYTES) return [];
    this.#symbolBytes += symbolsSize;
    return parseProcedures(await this.#readSymbols(index), this.tables.sections);
  }

  async #readSymbols(index: number): Promise<Buffer> {
    const { stream, symbolsSize = 0 } = this.tables.modules[index] ?? {};
    if (stream === undefined || symbolsSize <= SIGNATURE_SIZE || symbolsSize > MAX_TABLE_BYTES) return Buffer.alloc(0);
    return withMsf(this.file, (msf) => msf.read(stream, SIGNATURE_SIZE, symbolsSize - SIGNATURE_SIZE));
  }
}

async function readTables(msf: Msf): Promise<Tables> {
  const dbi = await Dbi.read(msf);
  const table = async (stream: number | undefined, limit = MAX_TABLE_BYTES) =>
    stream === undefined || msf.streamSize(stream) > limit ? Buffer.alloc(0) : msf.read(stream);
  const omap = await dbi.debugStream("omapFromSource");
  if (omap !== undefined && msf.streamSize(omap) > 0) throw new MalformedError("its code was moved after linking");
  const sections = parseSections(await table(await dbi.debugStream("sectionHeaders"), MAX_SECTION_BYTES));
  if (sections.length === 0) throw new MalformedError("it has no table of sections");
  const frameData = parseFrameData(await table(await dbi.debugStream("frameData")));
  return {
    sections,
    modules: await dbi.modules(),
    contributions: parseContributions(await dbi.substream("sectionContributions"), sections),
    entryPoints: parseEntryPoints(await table(dbi.symbolRecordsStream), sections),
    frameData,
    fpo: parseFpo(await table(await dbi.debugStream("fpo"))),
    nameAt: frameData.length > 0 ? await readNameTable(msf) : () => undefined,
  };
}

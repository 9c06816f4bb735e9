import { sourceChecksum, sourceFiles } from "../../symbols/pdb/checksums.ts";
import { bestMatches } from "../../symbols/source.ts";
import type { SourceChecksum } from "../../symbols/source-version.ts";

/** What the PDBs behind the stacks that were shown record of their source files. */
export class SourceChecksums {
  readonly #pdbs = new Set<string>();
  /** The PDB that named each file, since two modules may be built from different versions of one. */
  readonly #namedBy = new Map<string, string>();
  readonly #known = new Map<string, Promise<SourceChecksum | undefined>>();

  note(file: string, pdb: string): void {
    if (this.#namedBy.get(file) !== pdb) this.#known.delete(file);
    this.#pdbs.add(pdb);
    this.#namedBy.set(file, pdb);
  }

  of(file: string): Promise<SourceChecksum | undefined> {
    const pdb = this.#namedBy.get(file);
    if (pdb === undefined) return lookUp(file, this.#pdbs);
    const checksum = this.#known.get(file) ?? lookUp(file, [pdb]);
    this.#known.set(file, checksum);
    return checksum;
  }
}

async function lookUp(file: string, pdbs: Iterable<string>): Promise<SourceChecksum | undefined> {
  for (const pdb of pdbs) {
    const [recorded, rival] = bestMatches(file, await sourceFiles(pdb));
    if (recorded !== undefined && rival === undefined) return sourceChecksum(pdb, recorded);
  }
  return undefined;
}

import { resolve } from "node:path";
import type { Job } from "../platform/job.ts";
import { filesInFolder } from "./disk.ts";
import { imageId, type PdbRecord } from "./ids.ts";
import { readImageIdentity } from "./pe.ts";
import { checkIdentity, type Wanted, wantedFile } from "./wanted.ts";

export interface ModuleIdentity {
  path: string;
  timestamp: number;
  size: number;
  pdb?: PdbRecord;
}

export interface Found {
  image?: string;
  pdb?: string;
  rejected: boolean;
  pending: boolean;
  notes: string[];
}

export class SymbolSearch {
  readonly usesStores: boolean = false;
  readonly #folders: string[];

  constructor(where: { folders: string[]; paths: string[] }) {
    this.#folders = [...where.folders, ...where.paths.flatMap((path) => [path, ...path.split(";")])]
      .filter((path) => path !== "" && !path.includes("*"))
      .map((path) => resolve(path));
  }

  async find(module: ModuleIdentity, _job: Job, _options: { stores?: boolean } = {}): Promise<Found> {
    const found: Found = { rejected: false, pending: false, notes: [] };
    await this.#look(wantedFile("image", module.path, imageId(module)), found);
    const pdb = module.pdb ?? (found.image ? (await readImageIdentity(found.image)).pdb : undefined);
    await this.#look(pdb && wantedFile("pdb", pdb.name, pdb.id), found);
    return found;
  }

  close(): void {}

  async #look(wanted: Wanted | undefined, found: Found): Promise<void> {
    if (!wanted) return;
    for (const folder of new Set(this.#folders))
      for (const file of await filesInFolder(folder, wanted)) {
        const rejection = await checkIdentity(file, wanted);
        if (!rejection) {
          found[wanted.kind] = file;
          found.notes.push(`found ${file}`);
          return;
        }
        found.rejected ||= rejection.wrongBuild;
        found.notes.push(`rejected ${file}: ${rejection.reason}`);
      }
  }
}

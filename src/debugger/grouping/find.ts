import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { asRingsideError, messageOf, RingsideError } from "../../errors.ts";
import { archiveKind, unpackArchive } from "../../platform/archive/unpack.ts";
import { withBinaryFile } from "../../platform/binary-file.ts";
import type { Job } from "../../platform/job.ts";
import { createScratch, removeScratch } from "../../platform/scratch.ts";

const MAX_ENTRIES = 100_000;
const MAX_DEPTH = 16;
/** A file so named is listed even when its content is no dump's. */
const DUMP_NAME = /\.(?:dmp|mdmp|hdmp|kdmp)$/i;
const DUMP_START = /^(?:MDMP|PAGEDU|USERDU|Ringside simulated dump)/;
const CORE_FILE = 4;

export interface DumpFile {
  path: string;
  /** Relative to what was given. Untrusted. */
  name: string;
  /** The tops of the folder and archive that it came in, where symbols may lie. */
  roots: string[];
}

export interface Unreadable {
  name: string;
  code: string;
  reason: string;
}

export function unreadable(name: string, thrown: unknown): Unreadable {
  const { code, message } = asRingsideError(thrown);
  return { name, code, reason: message };
}

function isCore(start: Buffer): boolean {
  const magic = start.toString("latin1", 0, 4);
  if (start.length < 18) return false;
  if (magic === "\x7fELF") return (start[5] === 2 ? start.readUInt16BE(16) : start.readUInt16LE(16)) === CORE_FILE;
  return magic === "\xcf\xfa\xed\xfe" && start.readUInt32LE(12) === CORE_FILE;
}

async function kindOf(path: string): Promise<"dump" | "zip" | "cab" | undefined> {
  const start = await withBinaryFile(path, (file) => file.read(0, 32));
  const isDump = DUMP_START.test(start.toString("latin1")) || isCore(start) || DUMP_NAME.test(path);
  return archiveKind(start) ?? (isDump ? "dump" : undefined);
}

/** Finds the dumps in a folder or archive. It follows no link inside them. */
export class DumpFinder {
  readonly dumps: DumpFile[] = [];
  readonly unreadable: Unreadable[] = [];
  /** Files that are neither dumps nor archives, and links. */
  skipped = 0;
  readonly #job: Job;
  #entries = 0;
  #archives = 0;
  #scratch: string | undefined;

  constructor(job: Job) {
    this.#job = job;
  }

  async search(path: string): Promise<void> {
    if ((await stat(path).catch(() => undefined))?.isDirectory()) return this.#folder(path, path, 0);
    const kind = await kindOf(path);
    if (kind === "zip" || kind === "cab") return this.#archive({ path, name: "", roots: [dirname(path)] });
    this.dumps.push({ path, name: basename(path), roots: [] });
  }

  async dispose(): Promise<void> {
    if (this.#scratch) await removeScratch(this.#scratch);
  }

  async #folder(root: string, folder: string, depth: number): Promise<void> {
    const refuse = (reason: string) => {
      this.unreadable.push({ name: relative(root, folder) || ".", code: "FILE_UNREADABLE", reason });
      return [];
    };
    const entries =
      depth > MAX_DEPTH
        ? refuse(`The folder lies more than ${MAX_DEPTH} deep.`)
        : await readdir(folder, { withFileTypes: true }).catch((error) => refuse(messageOf(error)));
    for (const entry of entries) {
      const path = join(folder, entry.name);
      this.#count();
      if (entry.isDirectory()) await this.#folder(root, path, depth + 1);
      else if (entry.isFile()) await this.#file({ path, name: relative(root, path), roots: [root] }, false);
      else this.skipped++;
    }
  }

  async #file(file: DumpFile, unpacked: boolean): Promise<void> {
    try {
      const kind = await kindOf(file.path);
      if (!kind) this.skipped++;
      // A cab among others is one report of Windows Error Reporting, with a small and a full dump of one crash.
      else if (kind !== "zip") this.dumps.push(file);
      else if (!unpacked) await this.#archive(file);
      else throw new RingsideError("ARCHIVE_REFUSED", "A zip inside an archive is not unpacked.");
    } catch (error) {
      this.unreadable.push(unreadable(file.name, error));
    }
  }

  async #archive({ path, name, roots }: DumpFile): Promise<void> {
    this.#scratch ??= await createScratch();
    const folder = join(this.#scratch, String(this.#archives++));
    for (const file of await unpackArchive(path, folder, this.#job)) {
      this.#count();
      await this.#file({ path: file, name: join(name, relative(folder, file)), roots: [folder, ...roots] }, true);
    }
  }

  #count(): void {
    this.#job.signal.throwIfAborted();
    if (++this.#entries > MAX_ENTRIES)
      throw new RingsideError("INVALID_ARGUMENT", `The path holds more than ${MAX_ENTRIES} files and folders.`, {
        next: "Name a folder that holds only the dumps and their symbols.",
      });
  }
}

import { dirname, join, relative, resolve } from "node:path";
import { RingsideError } from "../../../errors.ts";
import { unpackArchive } from "../../../platform/archive/unpack.ts";
import { withBinaryFile } from "../../../platform/binary-file.ts";
import type { Job } from "../../../platform/job.ts";
import { createScratch, removeScratch } from "../../../platform/scratch.ts";
import { cutShort } from "./damage.ts";
import { type Identified, identify, notADump } from "./format.ts";
import { kernelDumpLostTail } from "./kernel-header.ts";
import { type Minidump, readMinidump } from "./minidump.ts";
import { reachableFile } from "./reachable.ts";

const MAX_ARCHIVE_FOLDERS = 32;
const LEGACY_HEADER_SIZE = 64;
const SYMBOLS_OR_IMAGE = /\.(?:pdb|dbg|exe|dll|sys|node|pyd)$/i;

export interface PreparedDump {
  /** A local path that the engine can open. */
  file: string;
  /** Where PDBs and images may lie. */
  folders: string[];
  minidump: Minidump | undefined;
  /** The end of the memory is missing. */
  truncated: boolean;
  /** The names of an archive's dumps, largest first. The first is the one prepared. They are untrusted text. */
  archived: string[];
  /** Removes what was unpacked or linked. Call it once the engine has let go of the file. */
  dispose(): Promise<void>;
}

/** Knows a dump by its content, checks that it is whole, and unpacks or links it where the engine needs that. */
export async function prepareDump(path: string, job: Job): Promise<PreparedDump> {
  let made: string | undefined;
  const scratch = async () => (made ??= await createScratch());
  const dispose = async () => (made === undefined ? undefined : removeScratch(made));
  try {
    const given = await identify(resolve(path));
    const { dump, folders, archived } =
      given.format === "archive"
        ? await unpack(given.path, join(await scratch(), "unpacked"), job)
        : { dump: given, folders: [], archived: [] };
    return {
      ...(await examine(dump)),
      file: await reachableFile(dump.path, scratch),
      folders: [...folders, dirname(given.path)],
      archived,
      dispose,
    };
  } catch (error) {
    await dispose();
    throw error;
  }
}

async function unpack(archive: string, folder: string, job: Job) {
  job.progress("Unpacking the archive");
  const files = await unpackArchive(archive, folder, job);
  const dumps: Identified[] = [];
  for (const file of files) {
    const found = await identify(file);
    if (found.format && found.format !== "archive") dumps.push(found);
  }
  // Windows Error Reporting packs a small and a full dump of the same crash.
  const [dump] = dumps.sort((a, b) => b.size - a.size);
  if (!dump) {
    const detail = files.slice(0, 10).map((file) => relative(folder, file));
    throw new RingsideError("NOT_A_DUMP", "The archive holds no Windows dump.", { detail: detail.join("\n") });
  }
  const folders = new Set([dump.path, ...files.filter((file) => SYMBOLS_OR_IMAGE.test(file))].map(dirname));
  return {
    dump,
    folders: [...new Set([dirname(dump.path), folder, ...folders])].slice(0, MAX_ARCHIVE_FOLDERS),
    archived: dumps.map((found) => relative(folder, found.path)),
  };
}

async function examine(dump: Identified): Promise<Pick<PreparedDump, "minidump" | "truncated">> {
  switch (dump.format) {
    case "minidump": {
      const minidump = await readMinidump(dump.path);
      if (!minidump.windows)
        throw new RingsideError("UNSUPPORTED", "This minidump was written on another system than Windows.", {
          next: "Read it with minidump-stackwalk or LLDB, which know Linux, Android and Apple's systems.",
        });
      return { minidump, truncated: minidump.truncated };
    }
    case "kernel":
      return { minidump: undefined, truncated: await withBinaryFile(dump.path, kernelDumpLostTail) };
    case "legacy":
      if (dump.size < LEGACY_HEADER_SIZE) throw cutShort(dump.size, LEGACY_HEADER_SIZE);
      return { minidump: undefined, truncated: false };
    default:
      throw notADump(dump);
  }
}

import { constants, copyFile, link as hardLink, lstat, mkdtemp, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Stop } from "../../../debugger/model.ts";
import { RingsideError } from "../../../errors.ts";
import type { Job } from "../../../platform/job.ts";
import { EngineError, explain } from "../link.ts";
import type { ProcessView } from "../process-view.ts";
import { occasionOf, removeException } from "./writer/occasion.ts";
import { writeMinidump } from "./writer/write.ts";

/** The disk is write-protected, full or over its quota, or the file is too large for it. */
const DESTINATION_FAILURES = [0x80070013, 0x80070027, 0x80070070, 0x8007050f, 0x800700df];

/** By Node's error code: the cause, and the next step. */
const REFUSALS: Record<string, [string, string]> = {
  EEXIST: ["it exists", "Name a new file."],
  ENOENT: ["its folder does not exist", "Create the folder, or name another."],
  ENOTDIR: ["its folder is a file", "Name another folder."],
  ENOSPC: ["the disk is full", "Make room, or name a folder on another disk."],
  EACCES: ["access is denied", "Name a folder that the server may write to."],
};

/** The file appears only when it is whole, and never replaces another. */
export async function saveDump(view: ProcessView, stop: Stop, path: string, full: boolean, job: Job): Promise<void> {
  const file = view.debuggee.link.runtime.toLocal(path);
  if (await lstat(file).catch(() => undefined)) throw refusal(path, "EEXIST");
  let folder: string | undefined;
  try {
    folder = await mkdtemp(join(dirname(file), ".ringside-"));
    job.progress("Writing the dump");
    const whole = await writeIn(folder, view, stop, full, job);
    job.signal.throwIfAborted();
    // Unlike a rename, both fail if the name was taken meanwhile. Some file systems have no links.
    await hardLink(whole, file).catch(() => copyFile(whole, file, constants.COPYFILE_EXCL));
  } catch (error) {
    if (error instanceof Error && "syscall" in error && "code" in error) throw refusal(path, String(error.code));
    explain("WRITE_FAILED", `The dump could not be written to ${path}`)(error);
  } finally {
    if (folder) await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function writeIn(folder: string, view: ProcessView, stop: Stop, full: boolean, job: Job): Promise<string> {
  const { link, kernel } = view.debuggee;
  const thread = await view.threads.eventThread();
  const scope = await view.threads.scopeOf(thread);
  const occasion = kernel ? undefined : await occasionOf(view, stop);
  const file = join(folder, "engine.dmp");
  try {
    await link.call("saveDump", { scope, path: link.runtime.toWindows(file), full, kernel }, job.signal);
  } catch (error) {
    job.signal.throwIfAborted();
    if (!occasion || !(error instanceof EngineError) || DESTINATION_FAILURES.includes(error.hresult ?? 0)) throw error;
    await rm(file, { force: true });
    const own = join(folder, "own.dmp");
    await writeMinidump(view, own, occasion, full, job);
    return own;
  }
  if (occasion && !occasion.record)
    await removeException(file, thread === view.threads.breakInThread ? undefined : thread);
  return file;
}

function refusal(path: string, code: string): RingsideError {
  const [cause = code, next] = REFUSALS[code] ?? [];
  return new RingsideError("WRITE_FAILED", `${path} cannot be written: ${cause}.`, { next });
}

import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { RingsideError } from "../../../errors.ts";
import type { Job } from "../../../platform/job.ts";
import { explain } from "../link.ts";
import type { ProcessView } from "../process-view.ts";

/** The file appears only when it is whole, and never replaces another. */
export async function saveDump({ debuggee, threads }: ProcessView, path: string, full: boolean, job: Job) {
  const { link, kernel } = debuggee;
  const file = link.runtime.toLocal(path);
  if (existsSync(file)) throw new RingsideError("WRITE_FAILED", `${path} exists.`, { next: "Name a new file." });
  const unfinished = join(dirname(file), `.ringside-${crypto.randomUUID()}.dmp`);
  job.progress("Writing the dump");
  try {
    const scope = await threads.scopeOf(await threads.eventThread());
    await link
      .call("saveDump", { scope, path: link.runtime.toWindows(unfinished), full, kernel }, job.signal)
      .catch(explain("WRITE_FAILED", `The dump could not be written to ${path}`));
    await rename(unfinished, file);
  } finally {
    await rm(unfinished, { force: true });
  }
}

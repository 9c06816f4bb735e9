import { backgroundJob } from "../../platform/job.ts";
import { Link } from "./link.ts";

/** Loads the engine as a session would, and says which files really answered. */
export async function describeEngine(enginePath: string | undefined): Promise<string[]> {
  const link = await Link.start(enginePath, backgroundJob(0));
  try {
    const libraries = await link.call("libraries", {});
    return [
      `found through: ${link.location.source}${link.runtime.wine ? ", run under Wine" : ""}`,
      ...libraries.map(
        ({ name, version, path }) => `${name} ${version ?? "(no version)"} ${link.runtime.toLocal(path)}`,
      ),
    ];
  } finally {
    await link.host.close(0);
  }
}

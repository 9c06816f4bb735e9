import { stat } from "node:fs/promises";
import { dirname } from "node:path";
import type { DumpRequest, OpenContext } from "../../../debugger/engine.ts";
import type { Target } from "../../../debugger/target.ts";
import { RingsideError } from "../../../errors.ts";
import { SymbolSearch } from "../../../symbols/search.ts";
import type { TargetFacts } from "../addon.ts";
import { type Debuggee, examine } from "../debuggee.ts";
import type { DbgEngSettings } from "../entry.ts";
import { explain, Link } from "../link.ts";
import { type PreparedDump, prepareDump } from "./prepare.ts";
import { DumpTarget } from "./target.ts";
import { programMachine } from "./wow64.ts";

export async function openDump(request: DumpRequest, context: OpenContext, settings: DbgEngSettings): Promise<Target> {
  const { job, listener, spare } = context;
  const programFolders = request.program === undefined ? [] : [await folderOf(request.program)];
  const dump = await prepareDump(request.path, job);
  const folders = [...programFolders, ...dump.folders];
  let link: Link | undefined;
  let debuggee: Debuggee | undefined;
  const abandon = () => link?.host.close(0);
  job.signal.addEventListener("abort", abandon);
  try {
    const paths = [...(request.symbols ? [request.symbols] : []), ...settings.symbolPaths];
    const search = new SymbolSearch({ folders, paths });
    link = await (spare ? Link.lease(settings.enginePath, job, spare) : Link.start(settings.enginePath, job));
    job.signal.throwIfAborted();
    job.progress("Opening the dump");
    await link
      .call("openDump", { path: link.runtime.toWindows(dump.file) })
      .catch(explain("DUMP_DAMAGED", "The engine cannot read this dump, which is damaged or newer than the engine"));
    const reported = await link.call("describeTarget", {});
    const facts = { ...reported, machine: await programMachine(link, reported, dump.minidump) };
    debuggee = examine(link, facts, search, { minidump: dump.minidump });
    await debuggee.modules.refresh(job);
    const description = describe(debuggee, facts, dump);
    const info = { engine: "dbgeng", origin: "dump", kernel: facts.kernel, simulated: false } as const;
    const annotations = dump.minidump?.annotations;
    const target = new DumpTarget(debuggee, dump, { ...info, description, folders, annotations }, listener);
    await target.triage(job);
    return target;
  } catch (error) {
    await abandon();
    await Promise.allSettled([debuggee?.modules.dispose(), dump.dispose()]);
    throw error;
  } finally {
    job.signal.removeEventListener("abort", abandon);
  }
}

export async function folderOf(program: string): Promise<string> {
  const found = await stat(program).catch(() => undefined);
  if (!found) throw new RingsideError("FILE_NOT_FOUND", `The program ${program} does not exist.`);
  return found.isDirectory() ? program : dirname(program);
}

const KERNEL_DUMPS: Record<number, string> = { 1024: "small kernel dump", 1026: "full kernel dump" };

function describe({ machine, modules }: Debuggee, facts: TargetFacts, { minidump }: PreparedDump): string {
  const windows = `Windows ${facts.version.join(".")}`;
  if (facts.kernel) return `${machine.name} ${KERNEL_DUMPS[facts.qualifier] ?? "kernel dump"}, ${windows}`;
  const program = minidump?.modules[0] ? modules.all.find(({ path }) => path === minidump.modules[0]?.path) : undefined;
  const kind = minidump && !minidump.fullMemory ? "minidump" : "full dump";
  const pid = minidump ? minidump.pid : facts.pid;
  const wow64 = facts.actualMachine !== machine.code && machine.pointerSize === 4 ? " (WOW64)" : "";
  const subject = `${machine.name}${wow64} ${kind}${program ? ` of ${program.name}` : ""}`;
  return [subject, ...(pid ? [`pid ${pid}`] : []), windows].join(", ");
}

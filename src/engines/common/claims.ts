// What descriptors ask about a request. Each answer is found once, however many ask.
import { statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { invalid } from "../../base/errors.ts";
import { type Identified, identify, isCompiled, isCore } from "../../formats/identify.ts";
import { existing } from "../../os/files.ts";
import { entriesOf } from "../../os/find-program.ts";
import { isWinePid, unixProcess } from "../../os/unix-process.ts";
import type { DumpRequest, OpenRequest } from "../../target/requests.ts";
import { refuseDotNet } from "./dotnet.ts";
import { refuseJava } from "./java.ts";

function perRequest<Answer>(find: (request: OpenRequest) => Promise<Answer>) {
  const answers = new WeakMap<OpenRequest, Promise<Answer>>();
  return (request: OpenRequest): Promise<Answer> => {
    const answer = answers.get(request) ?? find(request);
    answers.set(request, answer);
    return answer;
  };
}

interface Program extends Partial<Identified> {
  path: string;
  /** In lower case. Empty for a compiled program, whose name decides nothing. */
  extension: string;
  /** The names in it, if it is a folder. */
  entries: string[];
}

/** Undefined unless the request launches a file or a folder. */
export const launchedProgram = perRequest(async (request): Promise<Program | undefined> => {
  if (request.kind !== "launch" || request.form !== "program") return undefined;
  const path = request.program;
  const file = await identify(path).catch(() => undefined);
  if (isCore(file?.format)) throw invalid("That is a core file, not a program.", "Use debug_open_dump.");
  return {
    ...file,
    path,
    extension: isCompiled(file?.format) ? "" : extname(path).toLowerCase(),
    entries: entriesOf(path),
  };
});

const dumpFormat = perRequest(async (request) =>
  request.kind === "dump" ? (await identify(request.path).catch(() => undefined))?.format : undefined,
);

export const opensCore = async (request: OpenRequest) => isCore(await dumpFormat(request));
export const opensElfCore = async (request: OpenRequest) => (await dumpFormat(request)) === "elf core";

/** The executable of a core: the one given, or the one that it records, there or in the folder given or its own. */
export async function programOfCore({ path, program }: DumpRequest): Promise<string | undefined> {
  if (program !== undefined && statSync(existing(program, "program")).isFile()) return program;
  const recorded = (await (await import("../../formats/elf-core.ts")).readCoreNotes(path)).program;
  const places = recorded ? [join(program ?? dirname(path), basename(recorded)), recorded] : [];
  if (program === undefined) places.reverse();
  return places.find((place) => statSync(place, { throwIfNoEntry: false })?.isFile());
}

/** Without the executable a debugger finds no module and no caller, and so is of no use to a grouping. */
const isForDebugger = perRequest(
  async (request) =>
    request.kind === "dump" &&
    (await opensCore(request)) &&
    !(request.stackOnly && (await opensElfCore(request)) && !(await programOfCore(request))),
);

/** Undefined unless the request names a process of this Unix system. */
export const attachedProcess = perRequest(async (request) => {
  if (request.kind !== "attach" || request.pid === undefined || request.endpoint || request.kernel) return undefined;
  const found = await unixProcess(request.pid);
  // A guess would stop the wrong process.
  if (found && (await isWinePid(request.pid)))
    throw invalid(
      `Both a Linux process and a program under Wine have the id ${request.pid}.`,
      "Give engine: dbgeng for the one under Wine, or the engine for the other's language.",
    );
  return found;
});

export async function isUnixNative(request: OpenRequest): Promise<boolean> {
  const format = (await launchedProgram(request))?.format;
  const isNative =
    format === "elf" || format === "mach-o" || (await isForDebugger(request)) || !!(await attachedProcess(request));
  if (isNative || request.kind === "launch") await refuseJava(request);
  if (isNative) await refuseDotNet(request);
  return isNative;
}

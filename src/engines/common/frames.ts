// Turns what unwinding found into the frames of a stack.
import type { SymbolFrame } from "../../formats/breakpad/symbol-file.ts";
import type { Unwinding } from "../../symbols/unwind/code.ts";
import { type Cursor, callSite } from "../../symbols/unwind/cursor.ts";
import { jitRuntimeOf } from "../../symbols/unwind/jit.ts";
import type { Frame } from "../../target/model.ts";
import { isFramework } from "./frameworks.ts";

/** A language's runtime and library are compiled into the user's module, but are not the user's. */
const RUNTIME_SOURCE =
  /[\\/](?:vctools|minkernel|mingw-w64-crt|[\w-]+-w64-mingw32|Windows Kits|VC[\\/]Tools[\\/]MSVC|10\.0\.\d+\.\d+[\\/](?:ucrt|um|shared)|include[\\/]ucrt|stl[\\/](?:inc|src)|crt[\\/]include|include[\\/]c\+\+|usr[\\/]include|rustc[\\/][\da-f]{40})[\\/]/i;

/** Wherever its headers were installed. A user's specialisation, such as of std::hash, is in a file with an extension. */
const isStandardLibrary = ({ function: name = "", source }: Partial<SymbolFrame>) =>
  /^(?:std|__gnu_cxx)::/.test(name) && !/(?<!__msvc_\w+)\.(?:cc?|cpp|cxx|h|hpp|hxx|inl|ixx)$/i.test(source?.file ?? "");

type Place = Pick<Cursor, "ip" | "innermost" | "method" | "guess" | "doubtful">;

/** The functions that a Breakpad symbol file has at a frame, innermost first. */
export async function symbolFramesAt({ code }: Unwinding, place: Place): Promise<SymbolFrame[]> {
  const located = await code.symbolsAt(callSite(place));
  return (await located?.symbols.framesAt(located.rva).catch(() => undefined)) ?? [];
}

export async function frameAt(
  unwinding: Unwinding,
  place: Place,
  named: Partial<SymbolFrame> & Pick<Frame, "functionOffset">,
): Promise<Frame> {
  const { ip, method, guess, doubtful } = place;
  const module = unwinding.modules.at(callSite(place));
  const frame: Frame = {
    function: named.function,
    module: module?.name,
    address: ip,
    moduleOffset: module && Number(ip - module.base),
    functionOffset: named.functionOffset,
    source: named.source,
    inlined: named.inlined ?? false,
    method,
    guess,
    doubtful: doubtful || undefined,
    system: module?.system || RUNTIME_SOURCE.test(named.source?.file ?? "") || isStandardLibrary(named),
    ...(!module && (await compiledAtRunTime(unwinding, place))),
  };
  return isFramework(frame) ? { ...frame, system: true, collapsible: true } : frame;
}

/** A caller outside the modules was believed only for a reason. The innermost frame may be a jump into data. */
async function compiledAtRunTime({ modules, code, kernel }: Unwinding, { ip, innermost }: Place) {
  const runtimes = new Set(modules.all.flatMap((module) => jitRuntimeOf(module) ?? []));
  if (kernel || (innermost && !(await code.isGenerated(ip, runtimes.size > 0)))) return undefined;
  return { jit: true, runtime: runtimes.size === 1 ? [...runtimes][0] : undefined };
}

/** The frames from which a scan had to go on to reach the user's code. */
export function unwindFailures(frames: Frame[]): Frame[] {
  const last = frames.findLastIndex(({ system }) => !system);
  // No file describes code that was compiled at run time.
  return frames.filter(
    ({ module, doubtful }, at) => module && !doubtful && frames[at + 1]?.method === "scan" && at < last,
  );
}

// gdb's own adapter, with the Python in gdb/extension loaded into it for what that lacks.
import { orElse } from "../../../../base/errors.ts";
import { nativeNames } from "../../../../target/locations.ts";
import type { Crash } from "../../../../target/model.ts";
import {
  isThrowing,
  rustPanic,
  uncaughtException,
  withAbortMessage,
} from "../../../common/crash/posix/runtime-messages.ts";
import { signalCrash } from "../../../common/crash/posix/signals.ts";
import type { Adapter, Parts } from "../../client/adapter.ts";
import { disassemblyOf } from "../../client/capabilities.ts";
import { isCollapsible, isSystem } from "../../native/frames.ts";
import { atFirstRustFrame, effectsWithRust, readsOnlyAsRust, rustHooks, rustPrinters } from "../../native/rust.ts";
import type { Stopped } from "../../protocol/messages.ts";
import { gdbCapabilities, mayCall } from "./capabilities.ts";
import { launchSpec } from "./launch-spec.ts";

export const createAdapter = (settings: Parameters<typeof launchSpec>[1]): Adapter => ({
  launchSpec: (request, call) => launchSpec(request, settings, call),
  createSession: (parts) => ({
    exceptionFilters: { always: [], thrown: ["throw"] },
    ...rustHooks(parts),
    prepare: async () => atFirstRustFrame(parts, () => loadRustPrinters(parts)),
    expressionEffects: effectsWithRust,
    mayProveToExecute: readsOnlyAsRust,
    recordedFiles: async (name) => (await parts.connection.request("ringside/sourceFiles", { name })).files,
    context: (expression) => (mayCall(expression) ? "watch" : "hover"),
    isTrue: (value) => !/^(?:false|0|0x0|-0)(?:$| )/.test(value),
    frame: (frame) => (frame.function === "???" ? { ...frame, function: undefined } : frame),
    // A file that gdb cannot find is still the one that the symbols name.
    fixStack: async (frames) =>
      frames.map((frame) => ({ ...frame, source: frame.source && { ...frame.source, sourceReference: 0 } })),
    isSystem,
    isCollapsible,
    // Only on Windows does the program share gdb's own output.
    output: ({ output: text }) => (process.platform === "win32" ? { stream: "stdout", text } : undefined),
    // MAX_COUNTED in extension/values.py
    countsChildrenTo: 10_000,
    functionNames: nativeNames,
    stopAtLoads: (on) => parts.connection.request("ringside/stopAtLoads", { on }),
    filters: {
      set: ({ site, id }, { passes, ...rules }) =>
        parts.connection.request("ringside/setFilter", { id, passes, rules: { site, ...rules } }).then(() => true),
      clear: () => parts.connection.request("ringside/clearFilters", {}),
    },
    crash: (stopped) => gdbCrash(parts, stopped),
    returned: async ({ text }, place) => (text ? parts.values.evaluate(text, place) : undefined),
    capabilities: () => gdbCapabilities(parts),
  }),
});

async function loadRustPrinters({ connection, spec }: Parts): Promise<void> {
  const [file] = (await rustPrinters(spec.scratch?.[0] ?? "", "gdb_lookup.py")) ?? [];
  if (file) await connection.request("ringside/rustPrinters", { file }).catch(orElse(undefined));
}

const FRAMES_TO_CAUSE = 32;

const numberOf = (text: string | undefined) => (text === undefined ? undefined : BigInt(text));

/** The extension gives a stop's `text` as `throw`, `panic` or the signal's name. */
export async function gdbCrash(parts: Parts, stopped: Stopped): Promise<Crash> {
  const { threadId = 1, text = "signal" } = stopped;
  const { connection } = parts;
  const { frames } = await parts.frames.stack(threadId, FRAMES_TO_CAUSE);
  if (text === "panic") return rustPanic(parts.transport.lastErrors);
  if (text === "SIGABRT" && isThrowing(frames)) return uncaughtException(parts.transport.lastErrors);
  const { pc, sp, code, address, thrown = "exception" } = await connection.request("ringside/fault", { threadId });
  if (text === "throw") return { summary: "A C++ exception was thrown", code: thrown, details: [], caught: true };
  const [{ location }, [instruction]] = await Promise.all([
    connection.request("ringside/locate", { address: pc }),
    disassemblyOf(parts)
      .read(BigInt(pc), 1)
      .catch(() => []),
  ]);
  const crash = signalCrash({
    signal: text,
    code,
    address: numberOf(address),
    instruction: instruction?.text,
    instructionPointer: BigInt(pc),
    stackPointer: numberOf(sp),
    location,
  });
  return withAbortMessage(crash, parts.transport.lastErrors);
}

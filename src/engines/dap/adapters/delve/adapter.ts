import { readlink } from "node:fs/promises";
import { functionName } from "../../../../target/locations.ts";
import type { Adapter, AdapterSession, Parts } from "../../client/adapter.ts";
import { goEffects } from "../../guard/expressions.ts";
import { goroutinesOf } from "./goroutines.ts";
import { launchSpec } from "./launch-spec.ts";
import { memory, registers } from "./machine.ts";
import { ReturnWatch } from "./returns.ts";
import { crash, exitCode, normalizeStop, otherOutcome, stopAtEntry, withFaultingLine } from "./stops.ts";
import { isSystem, recordedFiles } from "./system.ts";
import { runningTest, testFailure, watchFailures } from "./tests.ts";
import { childrenOf, expression, variable, variableWriter } from "./values.ts";

const STRIPPED = "The program has no debug information. Launch its source, or build it without stripping.";

export const createAdapter = (settings: Parameters<typeof launchSpec>[1]): Adapter => ({
  launchSpec: (request) => launchSpec(request, settings),
  createSession: (parts) => sessionOf(parts, new ReturnWatch(parts)),
});

const sessionOf = (parts: Parts, returns: ReturnWatch): AdapterSession => ({
  exceptionFilters: { always: ["unrecovered-panic", "runtime-fatal-throw"], thrown: [] },
  expressionEffects: goEffects,
  expression,
  // A bare name is often the runtime's too, and Delve refuses one that is ambiguous.
  functionNames: (written) => ["", "main."].map((prefix) => prefix + functionName(written, ".")),
  // Only Delve can tell a call from a conversion. What the guard passed as harmless is never run.
  retryExpression: (text, complaint) =>
    complaint.includes("without using 'call'") && goEffects(text).includes("execute") ? `call ${text}` : undefined,
  recordedFiles: (name) => recordedFiles(parts, name),
  ownCondition: expression,
  isSystem,
  variable,
  children: childrenOf(parts),
  fixStack: (frames) => withFaultingLine(parts, frames),
  normalizeStop: async (stopped) =>
    (await returns.isOwnHalt(stopped)) ? { ...stopped, reason: "ignore" } : normalizeStop(parts, stopped),
  beginStepOut: (thread) => returns.begin(thread),
  endStepOut: () => returns.end(),
  returned: async () => returns.returned,
  crash: (stopped) => crash(parts, stopped),
  testFailure: (stopped, thread) => testFailure(parts, stopped, thread),
  runningTest: () => runningTest(parts),
  showsLibraryFrames: true,
  exitCode: () => exitCode(parts),
  otherOutcome: (disposition) => otherOutcome(parts, disposition),
  adviseOn: (complaint) => (complaint.includes("could not open debug info") ? STRIPPED : undefined),
  async configure() {
    await Promise.all([listProgram(parts), stopAtEntry(parts), watchFailures(parts)]);
  },
  capabilities: () => ({
    memory: memory(parts),
    registers: registers(parts),
    writeVariable: variableWriter(parts),
    tasks: goroutinesOf(parts),
  }),
});

/** Delve lists no modules, and opens no program that lacks symbols. */
async function listProgram({ request, frames }: Parts): Promise<void> {
  const local = request.kind === "attach" && request.endpoint === undefined;
  const running = local ? await readlink(`/proc/${request.pid}/exe`).catch(() => undefined) : undefined;
  const path = request.kind === "attach" ? running : request.program;
  if (path) frames.modules.set(path, { id: path, name: path, path });
}

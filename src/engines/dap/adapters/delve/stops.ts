// Which goroutine a stop is about, and what went wrong in it.
import { EngineRefusal, hasCode, orElse } from "../../../../base/errors.ts";
import { hex } from "../../../../base/numbers.ts";
import type { Crash, Disposition, FrameRef } from "../../../../target/model.ts";
import type { Parts } from "../../client/adapter.ts";
import type { P, Stopped } from "../../protocol/messages.ts";
import { isOwn } from "./system.ts";

/** Delve's name for the thread that stopped, which may be running no goroutine. */
const CURRENT = -1;
const DEPTH = 64;
const GOROUTINES_SEARCHED = 200;
const PANIC = /^runtime\.gopanic$/;
const THROW = /^runtime\.(?:throw|fatal)$/;
const DYING = /^runtime\.(?:fatalpanic|fatalthrow|throw|fatal)$/;
const FAILED_CONDITION = /^(?:error evaluating expression|condition expression)/;
const DEADLOCK = "all goroutines are asleep - deadlock!";
/** Those that the runtime turns into a panic, on Linux and macOS alike but for SIGBUS. */
const SIGNALS: Record<string, string> = { 7: "SIGBUS", 8: "SIGFPE", 10: "SIGBUS", 11: "SIGSEGV" };
const SIGNAL_BASE = 128;

/** At Delve's own entry there is no goroutine yet. This is the first one's start, before any package's `init`. */
export async function stopAtEntry({ request, connection }: Parts): Promise<void> {
  if (request.kind === "launch" && request.stopOnEntry)
    await connection.request("setFunctionBreakpoints", { breakpoints: [{ name: "runtime.main" }] });
}

export async function normalizeStop(parts: Parts, stopped: Stopped): Promise<Stopped> {
  const { reason, threadId = 0, text } = stopped;
  // A breakpoint's condition has failed. The session evaluates it again, and says why.
  if (reason === "exception" && FAILED_CONDITION.test(text ?? "")) return { reason: "breakpoint", threadId };
  if (reason === "entry" && parts.request.kind === "dump") {
    const dying = await dyingGoroutine(parts);
    if (dying !== undefined)
      return { ...stopped, reason: "exception", threadId: dying === CURRENT ? await ownGoroutine(parts) : dying };
  }
  // A deadlock is found by the scheduler, and a pause lands wherever a thread happens to be.
  const arbitrary = reason === "entry" || reason === "pause" || threadId <= 0;
  return arbitrary ? { ...stopped, threadId: await ownGoroutine(parts) } : stopped;
}

/** Delve takes the address of a fault for a return address, and so may name the line before. */
export async function withFaultingLine({ connection }: Parts, frames: P.StackFrame[]): Promise<P.StackFrame[]> {
  const index = frames.findIndex(({ name }) => name === "runtime.sigpanic");
  const faulted = index < 0 ? undefined : frames[index + 1];
  if (!faulted?.instructionPointerReference) return frames;
  const request = { memoryReference: faulted.instructionPointerReference, instructionCount: 1 };
  const [at] = (await connection.request("disassemble", request).catch(orElse(undefined)))?.instructions ?? [];
  const line = at?.location?.path === faulted.source?.path ? at?.line : undefined;
  return line ? frames.map((frame) => (frame === faulted ? { ...frame, line } : frame)) : frames;
}

export async function crash(parts: Parts, { threadId: thread = CURRENT, text }: Stopped): Promise<Crash> {
  const thrown = (await placeOf(parts, thread, THROW)) ?? (await placeOf(parts, CURRENT, THROW));
  if (thrown) {
    // An optimised runtime has lost the message by now, but only a deadlock is thrown from there.
    const deadlocked = thread !== CURRENT && (await placeOf(parts, CURRENT, /^runtime\.checkdead$/));
    const message = (await read(parts, "s", thrown)) ?? (deadlocked ? DEADLOCK : text);
    return {
      summary: `fatal error: ${unquoted(message || "its message cannot be read")}`,
      code: "fatal error",
      details: [],
    };
  }
  const panic = await placeOf(parts, thread, PANIC);
  if (!panic) return { summary: text ?? "The runtime ended the program", code: "runtime error", details: [] };
  // By now the runtime has replaced an error with its text.
  const value =
    (await read(parts, "runtime.curg._panic.arg.(data)", panic)) ?? (text || (await read(parts, "e", panic)));
  const summary = `panic: ${unquoted(value ?? "its value cannot be read")}`;
  const faulted = await placeOf(parts, thread, /^runtime\.sigpanic$/);
  return { summary, code: "panic", details: faulted ? await faultDetails(parts, panic) : [] };
}

async function faultDetails(parts: Parts, place: FrameRef): Promise<Crash["details"]> {
  const number = async (field: string) => /^\d+/.exec((await read(parts, `runtime.curg.${field}`, place)) ?? "")?.[0];
  const [signal, address] = [await number("sig"), await number("sigcode1")];
  if (!signal || !address) return [];
  const name = SIGNALS[signal] ?? hex(BigInt(signal));
  return [{ label: "signal", value: name === "SIGFPE" ? name : `${name} at address ${hex(BigInt(address))}` }];
}

async function dyingGoroutine(parts: Parts): Promise<number | undefined> {
  for (const id of [...(await candidates(parts)), CURRENT]) if (await placeOf(parts, id, DYING)) return id;
  return undefined;
}

async function ownGoroutine(parts: Parts): Promise<number> {
  const ids = await candidates(parts);
  for (const id of ids) if ((await framesOf(parts, id)).some(isOwn)) return id;
  return ids[0] ?? CURRENT;
}

/** Delve's choice comes first, then those that are on a thread. */
export async function candidates({ frames }: Parts): Promise<number[]> {
  const rank = (name = "") => (name.startsWith("* ") ? 0 : name.endsWith(")") ? 1 : 2);
  return (await frames.threads())
    .filter(({ name }) => name?.includes("[Go "))
    .sort((a, b) => rank(a.name) - rank(b.name) || a.id - b.id)
    .slice(0, GOROUTINES_SEARCHED)
    .map(({ id }) => id);
}

async function placeOf(parts: Parts, thread: number, pattern: RegExp): Promise<FrameRef | undefined> {
  const frame = (await framesOf(parts, thread)).findIndex(({ name }) => pattern.test(name));
  return frame < 0 ? undefined : { thread, frame };
}

function framesOf({ frames }: Parts, thread: number): Promise<P.StackFrame[]> {
  return frames.raw(thread, DEPTH).catch((error: unknown) => {
    if (hasCode(error, "NO_SUCH_THREAD")) return [];
    return orElse([])(error);
  });
}

export async function read(
  { connection, frames }: Parts,
  expression: string,
  place: FrameRef,
): Promise<string | undefined> {
  // Not `repl`, which gives longer strings, but makes Delve panic at one that cannot be read.
  const request = { expression, frameId: await frames.idOf(place), context: "watch" };
  const answer = await connection.request("evaluate", request).catch(orElse(undefined));
  return answer?.result.includes("(unreadable") ? undefined : answer?.result;
}

export function unquoted(value: string): string {
  return /^"(.*)"$/s.exec(value)?.[1]?.replace(/\\(["\\])/g, "$1") ?? value;
}

/** Most versions send no `exited` event, but give the status in their refusal of whatever is asked next. */
export async function exitCode({ connection }: Parts): Promise<number | undefined> {
  const refusal = await connection.request("stackTrace", { threadId: 1 }).catch((error: unknown) => error);
  const status = refusal instanceof EngineRefusal && /has exited with status (-?\d+)/.exec(refusal.detail ?? "")?.[1];
  if (!status) return undefined;
  return status.startsWith("-") ? SIGNAL_BASE - Number(status) : Number(status);
}

export function otherOutcome({ request, connection }: Parts, disposition: Disposition): string | undefined {
  if (disposition === "terminate") return undefined;
  // Delve offers the choice only where it can leave the process running.
  if (request.kind === "launch" || !connection.capabilities.supportTerminateDebuggee)
    return "The process was ended: Delve does not detach from a program that it started for one client.";
  if (request.kind === "attach" && request.pid === undefined && disposition === "suspend")
    return "The process was left to the headless Delve, which keeps it stopped if it accepts further clients.";
  return undefined;
}

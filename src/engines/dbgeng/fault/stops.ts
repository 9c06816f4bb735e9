// Turns an exception or a bugcheck into a stop, for dumps and live targets alike.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Stop } from "../../../debugger/model.ts";
import { hex } from "../../../debugger/numbers.ts";
import { bugcheckFault, describeBugcheck } from "../../../debugger/triage/bugcheck.ts";
import type { Evidence, ExceptionRecord } from "../../../debugger/triage/evidence.ts";
import { describeException } from "../../../debugger/triage/exception.ts";
import { CODE } from "../../../debugger/triage/exception-codes.ts";
import { detailsOf } from "../../../debugger/triage/reading.ts";
import type { Job } from "../../../platform/job.ts";
import type { Debuggee } from "../debuggee.ts";
import { orElse } from "../link.ts";
import type { ProcessView } from "../process-view.ts";
import { bugcheckContext, exceptionContext, type FaultContext } from "./contexts.ts";
import { evidenceAt, evidenceOf } from "./evidence.ts";

const BLAME_DEPTH = 64;
const OWN_REGISTERS = "the fault's registers are missing or unusable, so the stack starts from the thread's own";

export interface RaisedException {
  record: ExceptionRecord;
  /** Left out where the thread's own registers are those of the fault, as in a live process. */
  context?: Uint8Array;
  region?: Evidence["region"];
}

/** Decodes the exception, and starts the thread's stack at the fault. */
export async function exceptionStop(
  view: ProcessView,
  thread: number,
  raised: RaisedException,
  job: Job,
): Promise<Stop> {
  const { debuggee } = view;
  const { record, region } = raised;
  const address = BigInt.asUintN(8 * debuggee.machine.pointerSize, record.address);
  const context = raised.context && (await exceptionContext(debuggee, raised.context, address));
  await fetchThrowingImage(debuggee, record, job);
  const evidence = context ? await enterFault(view, thread, { context }) : await ownEvidence(view, thread, address);
  const crash = await describeException(record, { ...evidence, region });
  const lost = raised.context && !context && evidence.instructionPointer === undefined;
  crash.details.push(...detailsOf({ context: lost ? OWN_REGISTERS : undefined }));
  return { reason: "exception", thread, crash };
}

/** Decodes the bugcheck, if there is one, and starts the processor's stack at the fault where it leads to one. */
export async function bugcheckStop(view: ProcessView, job: Job): Promise<Stop | undefined> {
  const { debuggee, threads, stacks } = view;
  const bugcheck = await debuggee.link.call("bugcheck", {});
  if (!bugcheck?.code) return undefined;
  const thread = await threads.eventThread();
  const fault = bugcheckFault(bugcheck, debuggee.machine.pointerSize);
  const found = await bugcheckContext(debuggee, await threads.scopeOf(thread), fault);
  const evidence = found ? await enterFault(view, thread, found) : evidenceOf(debuggee);
  const { frames } = await stacks.read(thread, BLAME_DEPTH, job);
  const nearestDriver = frames.find(({ module, system }) => module && !system)?.module;
  const crash = await describeBugcheck(bugcheck, { ...evidence, nearestDriver });
  const lost = !found && (fault.context ?? fault.trapFrame) !== undefined;
  const trapped = found?.trapFrame && `from the trap frame at ${hex(found.trapFrame)}, which may lack some registers`;
  crash.details.push(...detailsOf({ context: lost ? OWN_REGISTERS : trapped || undefined }));
  return { reason: "bugcheck", thread, crash };
}

/** WinDbg's and the SDK's engines have `!analyze`; Windows' own and the redistributable one do not. */
export function analyzeAdvice({ link }: Debuggee): string[] {
  const installed = existsSync(join(link.location.folder, "winext", "ext.dll"));
  return installed ? ["This engine has !analyze: debug_command can run `!analyze -v` for a second opinion."] : [];
}

async function enterFault({ debuggee, stacks }: ProcessView, thread: number, { context, trapFrame }: FaultContext) {
  stacks.startAtFault(thread, context);
  return evidenceAt(debuggee, await stacks.scopeOf({ thread, frame: 0 }), context, trapFrame !== undefined);
}

/** The thread's own registers count as evidence only while it stands at the exception. */
async function ownEvidence({ debuggee, threads }: ProcessView, thread: number, address: bigint): Promise<Evidence> {
  const scope = await threads.scopeOf(thread);
  const [top] = await debuggee.link.call("walkStack", { scope, limit: 1 }).catch(orElse([]));
  const atFault = top && debuggee.space.fromEngine(top.address) === address;
  return atFault ? evidenceAt(debuggee, scope, top.context) : evidenceOf(debuggee);
}

/** A C++ exception's type is described in the image that threw it, which a minidump leaves out. */
async function fetchThrowingImage({ modules, space }: Debuggee, { code, parameters }: ExceptionRecord, job: Job) {
  const module = code === CODE.msvcThrow ? modules.at(space.fromEngine(parameters[2] ?? 0n)) : undefined;
  if (module && (await modules.fetch([module], job))) space.forget();
}

import { backgroundContext, Coalescer, settlesWithin } from "../../../base/async.ts";
import { orElse } from "../../../base/errors.ts";
import { Logger } from "../../../base/log.ts";
import { parseInteger } from "../../../base/numbers.ts";
import { fileName } from "../../../base/strings.ts";
import { feedStdin } from "../../../os/run.ts";
import type { Breakpoints, Capabilities } from "../../../target/capabilities.ts";
import type { Disposition, Module } from "../../../target/model.ts";
import type { Target, TargetInfo } from "../../../target/target.ts";
import { jumpByRegister } from "../../common/jump.ts";
import { ALREADY_ENDED, OUTCOMES } from "../../common/replies.ts";
import { disconnectFor, type P } from "../protocol/messages.ts";
import type { AdapterSession, Parts } from "./adapter.ts";
import type { DapBreakpoints } from "./breakpoints.ts";
import { disassemblyOf, memoryOf, writesOf } from "./capabilities.ts";
import type { DapExecutionControl } from "./execution.ts";

const CONDITION_MS = 5000;
const REMOVAL_MS = 2000;
const DETACH_MS = 8000;
const FALSE_VALUES = /^(?:false|0|0\.0|0x0+|nil|null|None|''|"")$/i;

interface TargetParts extends Parts {
  hooks: AdapterSession;
  breakpoints: DapBreakpoints;
  control: DapExecutionControl;
  info: TargetInfo;
  /** Its process is not in a tree of its own that could be ended. */
  isChild: boolean;
}

export function dapTarget(parts: TargetParts): Target {
  const { hooks, frames, values, control, info } = parts;
  const isTrue = hooks.isTrue ?? ((value: string) => !FALSE_VALUES.test(value));
  return {
    info,
    get state() {
      return control.state;
    },
    capabilities: capabilitiesOf(parts),
    threads: () => frames.threads(),
    stack: (thread, limit) => frames.stack(thread, limit),
    locals: (place) => values.locals(place),
    children: (handle, offset, count) => values.children(handle, offset, count),
    expressionEffects: hooks.expressionEffects,
    mayProveToExecute: (expression) => info.origin !== "dump" && hooks.mayProveToExecute?.(expression) === true,
    evaluate: (expression, place, call, mayExecute) => values.evaluate(expression, place, call, { mayExecute }),
    async evaluateCondition(condition, place, mayExecute) {
      const call = backgroundContext(CONDITION_MS);
      return isTrue((await values.evaluate(condition, place, call, { mayExecute, isCondition: true })).value);
    },
    modules: () => modulesOf(parts),

    close: (disposition) => close(parts, disposition),
  };
}

function capabilitiesOf(parts: TargetParts): Partial<Capabilities> {
  const { hooks, connection, control, transport, info } = parts;
  const { supportsReadMemoryRequest, supportsDisassembleRequest } = connection.capabilities;
  const all: Partial<Capabilities> = {
    memory: supportsReadMemoryRequest ? memoryOf(parts) : undefined,
    disassembly: supportsDisassembleRequest ? disassemblyOf(parts) : undefined,
    execution: control,
    breakpoints: breakpointsOf(parts),
    get stdin() {
      return (
        transport.stdin && { write: async (text: string, close: boolean) => feedStdin(transport.stdin, text, close) }
      );
    },
    ...writesOf(parts),
    ...hooks.capabilities?.(),
  };
  all.jump =
    connection.capabilities.supportsGotoTargetsRequest && !all.writeRegister
      ? (location, thread) => control.jump(location, thread)
      : jumpByRegister(all, (stop) => control.reportStop(stop));
  const { memory, registers, disassembly, commands, sources, tasks } = all;
  return info.origin === "dump" ? { memory, registers, disassembly, commands, sources, tasks } : all;
}

function breakpointsOf({ hooks, control, breakpoints }: TargetParts): Breakpoints {
  const waiting: (() => Promise<unknown>)[] = [];
  const halt = new Coalescer(() =>
    control.whileStopped(async () => void (await Promise.allSettled(waiting.splice(0).map((work) => work())))),
  );
  /** Changes that are asked for at once share one halt. */
  const change = <T>(work: () => Promise<T>) =>
    hooks.setsBreakpointsWhileRunning
      ? work()
      : new Promise<T>((resolve, reject) => {
          const run = () => work().then(resolve, reject);
          waiting.push(run);
          halt.run().catch((error: unknown) => {
            if (waiting.includes(run)) waiting.splice(waiting.indexOf(run), 1);
            reject(error);
          });
        });
  return {
    set: (id, site) => change(() => breakpoints.set(id, site)),
    remove: (id) => change(() => breakpoints.remove(id)),
    batches: true,
    filters:
      !hooks.filters && !hooks.ownCondition
        ? undefined
        : {
            set: (id, filter, thread) => breakpoints.setFilter(id, filter, thread),
            clear: () => breakpoints.clearFilters(),
          },
  };
}

async function modulesOf({ connection, frames }: Parts): Promise<Module[]> {
  const listed = connection.capabilities.supportsModulesRequest
    ? await connection.request("modules", {}).catch(orElse(undefined))
    : undefined;
  return (listed?.modules ?? [...frames.modules.values()]).map(
    ({ name, path, version, symbolStatus, addressRange }: P.Module) => ({
      name: fileName(name),
      path,
      version,
      base: parseInteger(addressRange ?? ""),
      symbols: /not|no /i.test(symbolStatus ?? "") ? "none" : "loaded",
      notes: symbolStatus ? [symbolStatus] : [],
    }),
  );
}

async function close(parts: TargetParts, disposition: Disposition): Promise<string> {
  const { hooks, connection, transport, control, breakpoints, info, isChild } = parts;
  const { state } = control;
  const { origin } = info;
  const alive = origin !== "dump" && state.kind !== "exited" && state.kind !== "failed";
  if (alive && origin === "launched" && !isChild && disposition !== "terminate" && hooks.endsWhatItLaunched)
    return `${await close(parts, "terminate")} This debugger cannot detach from a program that it launched.`;
  transport.closing = true;
  // Ending the tree is quicker and surer than asking.
  const asks = alive && (origin === "attached" || isChild || !transport.ownsAdapter || disposition !== "terminate");
  const suspends = disposition === "suspend" && connection.capabilities.supportSuspendDebuggee === true;
  const detach = async () => {
    // A detach proxy removes the breakpoints itself.
    if (!transport.isProxied)
      await settlesWithin(
        REMOVAL_MS,
        control.whileStopped(() => breakpoints.removeAll()),
      );
    // One that is still held would wait for ever for the end of its configuration.
    if (disposition !== "terminate") await control.start?.();
    await connection.request("disconnect", disconnectFor(disposition), backgroundContext(DETACH_MS));
  };
  const orderly = !asks || (await detach().then(() => true, new Logger("dap").ignored("Detaching")));
  connection.close();
  await transport.close(origin === "launched" && asks && disposition !== "terminate");
  if (origin === "dump") return "The core was closed.";
  if (state.kind === "failed") return `The session had failed: ${state.cause}.`;
  if (!alive) return ALREADY_ENDED;
  if (!orderly)
    return "The debugger did not detach in order and was ended. The process may be left stopped, or with breakpoints in it.";
  const otherOutcome = asks ? hooks.otherOutcome?.(disposition) : undefined;
  if (otherOutcome) return otherOutcome;
  if (disposition === "terminate") return OUTCOMES.terminate;
  if (suspends) return OUTCOMES.suspend;
  return `The process was detached and runs on${disposition === "suspend" ? ": this debugger cannot leave it suspended" : ""}.`;
}

import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { backgroundContext, NO_DEADLINE, timeLeft, withDeadline } from "../../../base/async.ts";
import { EngineRefusal, failureText, RingsideError } from "../../../base/errors.ts";
import { readCoreNotes } from "../../../formats/elf-core.ts";
import { identify } from "../../../formats/identify.ts";
import { SourceLocator } from "../../../symbols/source-locator.ts";
import type { Engine, OpenContext } from "../../../target/descriptor.ts";
import type { Output } from "../../../target/model.ts";
import { type DumpRequest, type OpenRequest, ORIGINS } from "../../../target/requests.ts";
import type { Target, TargetInfo, TargetListener } from "../../../target/target.ts";
import type { Events, P } from "../protocol/messages.ts";
import type { Adapter, AdapterSession } from "./adapter.ts";
import { DapBreakpoints } from "./breakpoints.ts";
import type { Connection } from "./connection.ts";
import { DapExecutionControl } from "./execution.ts";
import { Frames } from "./frames.ts";
import { dapTarget } from "./target.ts";
import { type LaunchSpec, Transport } from "./transport.ts";
import { Values } from "./values.ts";

const CHILD_MS = 30_000;
/** The launch request stays open while the program is held at its entry. */
const LAUNCH_MS = 24 * 3_600_000;
const LEFT_BEHIND = "The process may be left stopped, or with breakpoints in it. Check it, and attach again.";
const FAILURES = { launch: "LAUNCH_FAILED", attach: "ATTACH_FAILED", dump: "DUMP_DAMAGED" } as const;

export function dapEngine(name: string, adapter: Adapter): Engine {
  return {
    async open(request, context) {
      const open = async () =>
        openTarget({ name, adapter }, await adapter.launchSpec(request, context.call), request, context);
      return open().catch((error: unknown) => (adapter.succeedsOnRetry?.(error) ? open() : Promise.reject(error)));
    },
  };
}

/** The one order of requests that every adapter accepts. A child is held before the end of its configuration. */
async function openTarget(
  engine: { name: string; adapter: Adapter },
  spec: LaunchSpec,
  request: OpenRequest,
  context: OpenContext,
  isChild = false,
): Promise<Target> {
  const { call, listener } = context;
  const hooks: AdapterSession = {};
  // Ending the tree that we started is not enough for these.
  const outlivesUs = request.kind === "attach" || (request.kind === "launch" && !spec.start && !isChild);
  const transport = new Transport(spec, listener.output, outlivesUs ? context.abandon : undefined, context.encoding);
  const explained = (error: unknown) => {
    if (error === transport.overLimit) return error;
    if (!(error instanceof RingsideError) || !(error instanceof EngineRefusal || error.code === "HOST_DIED"))
      return error;
    const detail = [error.detail, transport.diagnostics.trim()].filter(Boolean).join("\n");
    const died = error.code === "HOST_DIED" && request.kind === "attach";
    const next = died ? LEFT_BEHIND : hooks.adviseOn?.(detail);
    return new RingsideError(FAILURES[request.kind], `${engine.name} could not open the target.`, { detail, next });
  };
  try {
    const info = await infoOf(engine.name, request);
    info.libraryFolders = spec.libraryFolders;
    const connection = await transport.open(call);
    const frames = new Frames(connection, hooks);
    const values = new Values(connection, frames, hooks);
    const locator = new SourceLocator(async () => [...info.folders, ...(await context.sourceRoots())]);
    const breakpoints: DapBreakpoints = new DapBreakpoints({
      connection,
      frames,
      hooks,
      listener,
      locator,
      target: () => target,
    });
    values.withBreakpointsDisabled = (work) => breakpoints.withAllDisabled(work);
    const control = new DapExecutionControl({ connection, frames, values, breakpoints, hooks, listener });
    const adoptChild = (configuration: Record<string, unknown>) => {
      const { childLaunchSpec } = hooks;
      const open = async (listener: TargetListener, spec: LaunchSpec) =>
        openTarget(engine, spec, request, { ...context, listener, call: backgroundContext(CHILD_MS) }, true);
      if (childLaunchSpec) void listener.child(async (own) => open(own, childLaunchSpec(configuration)));
    };
    const parts = { request, spec, transport, connection, frames, values, control, locator, adoptChild };
    followEvents(connection, hooks, info, listener, transport);
    Object.assign(hooks, engine.adapter.createSession(parts));
    if (hooks.childLaunchSpec)
      connection.services.set("startDebugging", async (args: P.StartDebuggingRequestArguments) =>
        adoptChild(args.configuration),
      );
    void connection.closed.then(() => {
      control.end({ kind: "failed", cause: lossText(info, connection) });
      if (control.state.kind === "failed" && info.origin === "launched") transport.abandon();
    });
    const inTime = <T>(work: Promise<T>) =>
      withDeadline(
        call,
        work,
        () => new RingsideError("TIMEOUT", "The debug adapter did not open the target in time."),
      );
    const initialized = connection.next("initialized");
    Object.assign(connection.capabilities, await connection.request("initialize", greeting(engine.name), call));
    const opened = connection.request(spec.verb, spec.arguments, backgroundContext(LAUNCH_MS));
    await inTime(Promise.race([initialized, opened.then(() => initialized)]));
    await hooks.prepare?.(call);
    if (isChild)
      info.commandLine = await inTime(hooks.commandLine?.() ?? Promise.resolve(undefined)).catch(() => undefined);
    await breakpoints.sendFilters().catch((error: unknown) => opened.then(() => Promise.reject(error)));
    await hooks.configure?.();
    const start = async () => {
      const done =
        connection.capabilities.supportsConfigurationDoneRequest && connection.request("configurationDone", {});
      await Promise.all([opened, done]).catch((error: unknown) => Promise.reject(explained(error)));
    };
    const target: Target = dapTarget({ ...parts, hooks, breakpoints, info, isChild });
    if (isChild || (request.kind === "launch" && !request.stopOnEntry)) {
      control.holdAtEntry(start);
      return target;
    }
    await inTime(start());
    if (request.kind === "attach" && control.state.kind === "running") await control.pause();
    let silence: NodeJS.Timeout | undefined;
    if (request.kind === "attach" && request.noninvasive && hooks.silentPauseMs) {
      const [first] = await frames.threads();
      silence = setTimeout(() => control.onStopped({ reason: "pause", threadId: first?.id }), hooks.silentPauseMs);
    }
    await inTime(control.until(({ kind }) => kind !== "running", NO_DEADLINE)).finally(() => clearTimeout(silence));
    const { state } = control;
    if (state.kind === "stopped" && !state.stop.crash)
      state.stop.reason = request.kind === "launch" ? "entry" : request.kind;
    return target;
  } catch (error) {
    if (call.signal.aborted || timeLeft(call) === 0) await transport.endProxy();
    await transport.close(false);
    throw explained(error);
  }
}

function greeting(name: string): P.InitializeRequestArguments {
  return {
    clientID: "ringside",
    adapterID: name,
    pathFormat: "path",
    linesStartAt1: true,
    columnsStartAt1: true,
    supportsVariableType: true,
    supportsVariablePaging: true,
    supportsRunInTerminalRequest: true,
    supportsStartDebuggingRequest: true,
    supportsMemoryReferences: true,
  };
}

async function infoOf(engine: string, request: OpenRequest): Promise<TargetInfo> {
  const base = { engine, origin: ORIGINS[request.kind], kernel: false };
  if (request.kind === "attach")
    return { ...base, description: request.endpoint?.text ?? `pid ${request.pid}`, folders: [] };
  if (request.kind === "dump")
    return { ...base, description: `core ${basename(request.path)}`, folders: await coreFolders(request) };
  const { form, program, cwd } = request;
  return {
    ...base,
    description: basename(program),
    folders: [...(form === "program" ? [dirname(program)] : []), ...(cwd ? [cwd] : [])],
  };
}

function plainOutput({ category, output: text }: Events["output"]): Output | undefined {
  return category === "stdout" || category === "stderr"
    ? { stream: category === "stdout" ? "stdout" : "stderr", text }
    : undefined;
}

function followEvents(
  connection: Connection,
  hooks: AdapterSession,
  info: TargetInfo,
  listener: TargetListener,
  transport: Transport,
): void {
  connection.onTrouble = (event, error) =>
    listener.output({ stream: "log", text: `The adapter's ${event} event could not be read: ${failureText(error)}\n` });
  connection.on("output", (event) => {
    const output = (hooks.output ?? plainOutput)(event);
    if (output) listener.output(output);
    if (event.category !== "telemetry" && output?.stream !== "stdout") transport.note(event.output);
  });
  connection.on("process", ({ name, systemProcessId: pid }) => {
    if (pid && name) info.description = `${basename(name)}, pid ${pid}`;
  });
}

function lossText({ origin }: TargetInfo, { failure }: Connection): string {
  const what = failure?.message.replace(/^T|\.$/g, (end) => (end === "T" ? "t" : "")) ?? "the debug adapter died";
  return `${what}${origin === "attached" ? "; the process may be left stopped, or with breakpoints in it" : ""}`;
}

/** Where source may be read for a core. The caller's `program` counts only if the program that crashed is there. */
export async function coreFolders({ path, program }: DumpRequest): Promise<string[]> {
  const own = [dirname(path)];
  const recorded = program === undefined ? undefined : (await readCoreNotes(path).catch(() => undefined))?.program;
  if (program === undefined || recorded === undefined) return own;
  const folder = statSync(program, { throwIfNoEntry: false })?.isDirectory() ? program : dirname(program);
  const file = await identify(join(folder, basename(recorded))).catch(() => undefined);
  return file?.format === "elf" ? [...own, folder] : own;
}

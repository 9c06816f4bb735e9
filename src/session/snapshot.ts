// Gathers what a stop shows. A part that cannot be read is reported, and costs none of the others.
import { isAbsolute } from "node:path";
import { type CallContext, untilLimit, withDeadline } from "../base/async.ts";
import { endsTheCall, failureText } from "../base/errors.ts";
import { Logger } from "../base/log.ts";
import { isInside } from "../base/paths.ts";
import { splitLines } from "../base/strings.ts";
import type { SourceText } from "../symbols/source.ts";
import { SourceElsewhere } from "../symbols/source-download.ts";
import type { FrameRef, Module, Stack, Stop, Thread, Variable } from "../target/model.ts";
import { frameKey, noSuchFrame } from "../target/stacks.ts";
import type { ShownVariable } from "./refs.ts";
import { SEARCH_DEPTH, type Session } from "./session.ts";

const log = new Logger("snapshot");

export type Evaluation = { expression: string } & ({ variable: ShownVariable } | { failure: string });

export interface Snapshot {
  stop: Stop;
  thread: Thread;
  stack: Stack;
  /** The frame whose source and locals these are. */
  frame: number;
  source: SourceText | undefined;
  /** Why source that has an address was not fetched. */
  elsewhere?: SourceElsewhere;
  locals: ShownVariable[];
  watches: Evaluation[];
  /** For a triage: the modules on the stack that lack symbols. */
  withoutSymbols: Module[];
  failures: { part: string; why: string }[];
}

interface SnapshotRequest extends Partial<FrameRef> {
  /** How many frames to read. */
  depth: number;
  triage: boolean;
}

export async function takeSnapshot(
  session: Session,
  request: SnapshotRequest,
  roots: SourceRoots,
  call: CallContext,
): Promise<Snapshot> {
  const stop = session.stop();
  const failures: Snapshot["failures"] = [];
  const attempt = <T>(part: string, work: Promise<T>, otherwise: T): Promise<T> =>
    work.catch((error: unknown) => {
      if (endsTheCall(error)) throw error;
      log.write("warn", `The ${part} of a stop could not be read`, error);
      failures.push({ part, why: failureText(error) });
      return otherwise;
    });

  const id = (await session.threadMeant(request.thread, call)) ?? stop.thread;
  const depth = Math.max(request.depth + (request.frame ?? 0), SEARCH_DEPTH);
  const reading = session.stack(id, depth, call);
  const chosen = request.thread !== undefined || request.frame !== undefined;
  const stack = await (chosen ? reading : attempt("stack", reading, { frames: [], truncated: false }));
  if (request.frame !== undefined && request.frame >= stack.frames.length) throw noSuchFrame(id, stack);

  const empty = stack.frames.length === 0;
  const place = empty ? { thread: id, frame: 0 } : await session.place(request, call);
  const file = stack.frames[place.frame]?.source?.file;
  const [found, locals, threads, modules] = await Promise.all([
    file === undefined
      ? undefined
      : withDeadline(untilLimit(call), readSource(session, file, roots, call)).catch((error: unknown) =>
          error instanceof SourceElsewhere ? error : undefined,
        ),
    empty ? [] : attempt("locals", session.locals(place, call), []),
    request.triage || chosen ? attempt("threads", session.threads(call), []) : [],
    request.triage ? attempt("modules", session.modules(call), []) : [],
  ]);
  const watches = await evaluateEach(session, [...session.tree.watches], (watch) =>
    session.evaluate(watch, place, call),
  );

  const onStack = new Set(stack.frames.map((frame) => frame.module));
  const withoutSymbols = modules.filter((module) => onStack.has(module.name) && module.symbols !== "loaded");
  const thread = threads.find((candidate) => candidate.id === id) ?? { id };
  const [source, elsewhere] = found instanceof SourceElsewhere ? [undefined, found] : [found, undefined];
  return { stop, thread, stack, frame: place.frame, source, elsewhere, locals, watches, withoutSymbols, failures };
}

/** Whether two snapshots look at one call of one function. */
export function inSameFrame(a: Snapshot, b: Snapshot): boolean {
  const key = ({ thread, frame, stack: { frames } }: Snapshot) => {
    const { function: name, module, source } = frames[frame] ?? {};
    const others = frames.map((other, index) => (index === frame ? "" : frameKey(other)));
    return [thread.id, name, module, source?.file, ...others].join("\n");
  };
  return key(a) === key(b);
}

/** In order, since one expression may change what the next reads. */
export async function evaluateEach(
  session: Session,
  expressions: string[],
  evaluate: (text: string) => Promise<Variable>,
) {
  const results: Evaluation[] = [];
  for (const expression of expressions) {
    try {
      results.push({ expression, variable: session.refs.show(await evaluate(expression)) });
    } catch (error) {
      if (endsTheCall(error)) throw error;
      results.push({ expression, failure: failureText(error) });
    }
  }
  return results;
}

export type SourceRoots = () => Promise<string[]>;

/** From the target if it carries the text, else from the permitted folders, else from where its symbols say. */
export async function readSource(
  session: Session,
  file: string,
  roots: SourceRoots,
  call: CallContext,
): Promise<SourceText> {
  const { target, sourceFiles } = session;
  const carried = await target.capabilities.sources?.read(file);
  if (carried !== undefined) return { path: file, lines: splitLines(carried) };
  const checksum = await target.sourceChecksum?.(file);
  const { folders, libraryFolders = [] } = target.info;
  const library = libraryFolders.filter((folder) => isAbsolute(file) && isInside(folder, file));
  const reading = sourceFiles.read(file, [...folders, ...(await roots()), ...library], checksum);
  const local = await reading.catch(() => undefined);
  const url = local && !local.differs ? undefined : await target.sourceUrl?.(file);
  if (url === undefined) return reading;
  const fetching = sourceFiles.fetch(url, checksum, call);
  // Another version of the file is better than none.
  return local
    ? fetching.then(
        (fetched) => (fetched.differs ? local : fetched),
        () => local,
      )
    : fetching;
}

// The answer of every call that ends at a stop, or without one.
import { settlesWithin, untilLimit } from "../../base/async.ts";
import { loadedRow } from "../../render/kernel.ts";
import { joined, type Result, type Section } from "../../render/result.ts";
import { newOutputSection } from "../../render/rows.ts";
import { returnedRow, runsSection, seriesSection, valueChangeRow } from "../../render/running.ts";
import { BRIEF, changesSection, snapshotSection, TRIAGE, WHOLE } from "../../render/snapshot.ts";
import { sessionResult } from "../../render/state.ts";
import {
  annotationSections,
  crashRows,
  descriptionRow,
  detailRow,
  missingSymbolsSection,
  testFailureRows,
} from "../../render/triage.ts";
import { SEARCH_DEPTH, type Session } from "../../session/session.ts";
import { inSameFrame, type Snapshot, takeSnapshot } from "../../session/snapshot.ts";
import type { FrameRef, Stop } from "../../target/model.ts";
import type { ToolContext } from "./tool.ts";

/** Enough to see past most recursions that end. */
const TRIAGE_DEPTH = 256;
const STILL_OPENING = "It is still being opened: debug_wait for it, or debug_close.";
const RUNS_ON =
  "It runs on: debug_wait for its next stop, or debug_pause. If it hangs: debug_snapshot with all_threads.";

/** The last snapshot that a caller saw, against which a step shows its changes. */
class LastShown {
  snapshot: Snapshot | undefined;
}

interface View extends Partial<FrameRef> {
  /** `changes` is `brief` unless the target is still in the frame last shown. A crash always gets its triage. */
  style: "brief" | "changes" | "whole";
  depth?: number;
}

export async function report(asked: Session, context: ToolContext, view: View, ...before: Section[]): Promise<Result> {
  const session = asked.tree.sessionToReport(asked);
  const { state } = session;
  if (!session.opening) session.unreported = false;
  let stop: Section = {};
  if (state.kind === "stopped" && !session.closed) {
    try {
      if (session.tree.crashDumps) await settlesWithin(untilLimit(context.call), session.tree.crashDumps.saving);
      stop = await stopSection(session, context, view);
    } catch (error) {
      // Another call may have resumed or closed the target meanwhile; its new state is then the answer.
      const now = session.target.state;
      if (!session.closed && (now.kind === "stopped" || now.kind === "failed")) throw error;
    }
  }
  const running = !session.closed && session.state.kind === "running";
  const held = running
    ? session.tree.members.filter((other) => other.state.kind === "stopped").map(({ id }) => id)
    : [];
  const waiting = session.target.state.kind === "waiting" && !session.closed ? session.target.state.advice : undefined;
  return sessionResult(
    session,
    ...before,
    { notes: waiting ? [waiting] : [] },
    {
      notes:
        held.length > 0
          ? [`Still stopped, and perhaps waited for: ${held.join(", ")}. debug_continue resumes the next.`]
          : [],
    },
    runsSection(session.tree.runs),
    session.state.kind === "exited" && session.tree.series ? seriesSection(session.tree.series) : {},
    stop,
    newOutputSection(session.tree.output.takeNew()),
    {
      notes: running ? [session.unsupportedReason("execution") ?? RUNS_ON] : session.opening ? [STILL_OPENING] : [],
    },
  );
}

async function stopSection(session: Session, { sourceRoots, call }: ToolContext, view: View): Promise<Section> {
  const { target } = session;
  const shown = session.analyses.get(LastShown);
  const lastShown = shown.snapshot;
  const { crash, reason } = session.stop();
  const { thread, frame, style } = view;
  const triage = (crash !== undefined || target.info.origin === "dump") && thread === undefined && frame === undefined;
  const depth = view.depth ?? (triage ? TRIAGE_DEPTH : SEARCH_DEPTH);
  const snapshot = await takeSnapshot(session, { thread, frame, depth, triage }, sourceRoots, untilLimit(call));
  shown.snapshot = snapshot;

  const whole = { ...WHOLE, frames: view.depth ?? WHOLE.frames };
  const annotations = annotationSections(target.info.annotations ?? [], style === "whole");
  const causeRows = reason === "test failure" ? testFailureRows : crashRows;
  if (triage)
    return joined(
      { rows: [descriptionRow(target.info.description), ...(crash ? causeRows(crash) : [])] },
      annotations.cause,
      { notes: crash ? [] : ["This dump records no crash. For a hang, call debug_snapshot with all_threads."] },
      onTheWay(session, snapshot.stop),
      snapshotSection(snapshot, style === "whole" ? whole : TRIAGE),
      missingSymbolsSection(snapshot),
      annotations.rest,
      { notes: target.advice?.() },
    );
  if (style === "changes" && reason === "step" && lastShown && inSameFrame(snapshot, lastShown))
    return changesSection(snapshot, lastShown);
  return joined(onTheWay(session, snapshot.stop), snapshotSection(snapshot, style === "whole" ? whole : BRIEF));
}

function onTheWay(session: Session, { trouble: why, returned, loaded, test, breakpoints = [] }: Stop): Section {
  const text = `the cause of this stop could not be read: ${why}`;
  const changes = session.breakpoints.watched.changes.filter(({ id }) => breakpoints.includes(id));
  return joined(
    { rows: test === undefined ? [] : [detailRow({ label: "test", value: test })] },
    { rows: loaded ? [loadedRow(loaded)] : [] },
    { rows: [...changes.map(valueChangeRow), ...(returned ? [returnedRow(session.refs.show(returned))] : [])] },
    { rows: why ? [{ kind: "failure", text, fields: { part: "cause", why } }] : [] },
    failedConditions(session),
  );
}

function failedConditions({ breakpoints: { failedConditions } }: Session): Section {
  return {
    rows: failedConditions.map(({ id, why }) => ({
      kind: "failure",
      text: `condition of breakpoint ${id} failed: ${why}`,
      fields: { breakpoint: id, why },
    })),
    notes: failedConditions.map(({ id }) => `Breakpoint ${id} stopped because its condition could not be evaluated.`),
  };
}

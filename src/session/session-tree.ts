import type { Target } from "../target/target.ts";
import type { SharedBreakpoints } from "./breakpoints.ts";
import type { CrashDumps } from "./crash-dumps.ts";
import { OutputLog } from "./output.ts";
import type { Runs } from "./runs.ts";
import type { Series } from "./series.ts";
/** What the tree needs to know of a session. */
export interface TreeMember {
  readonly target: Target;
  readonly closed: boolean;
  /** The target has stopped or ended, and no result has shown that yet. */
  unreported: boolean;
  readonly run: { readonly running: boolean; readonly busy: boolean };
}

/** A session and those of its child processes and workers. They share output, breakpoints and watches. */
export class SessionTree<Member extends TreeMember> {
  /** The first is the root. */
  readonly members: Member[] = [];
  readonly output = new OutputLog();
  readonly watches = new Set<string>();
  readonly breakpoints: SharedBreakpoints = { entries: new Map(), lastId: 0, tables: new Set() };
  readonly analyses = new AnalysisState();
  lastChildId = 0;
  /** Counts the root's targets, which a restart replaces. */
  generation = 0;
  /** Of the last restart. */
  runs: Runs | undefined;
  /** Of a launch. */
  series: Series | undefined;
  /** Children's starts and exits go into the output. */
  reportsChildren = false;
  crashDumps: CrashDumps | undefined;
  #stopped: Member[] = [];

  get root(): Member {
    const [root] = this.members;
    if (!root) throw new Error("The tree has no root yet.");
    return root;
  }

  /** The member meant by a call that names none: the one that stopped last. */
  get current(): Member {
    const stopped = this.#stopped.findLast(({ target }) => target.state.kind === "stopped");
    return stopped ?? (this.#rootOnlyHoldsChildren ? this.#program : undefined) ?? this.root;
  }

  get running(): boolean {
    return this.members.some(({ run }) => run.running);
  }

  /** A session whose stop or exit has not been reported yet. A child that exits has left the tree. */
  unreportedStop(): Member | undefined {
    return this.members.find(({ unreported, run }) => unreported && !run.busy);
  }

  /** The member whose state answers a call that waited on `session`. */
  sessionToReport(session: Member): Member {
    if (session.target.state.kind === "stopped") return session;
    const chosen = this.unreportedStop() ?? (session.closed || this.#rootOnlyHoldsChildren ? this.root : session);
    if (chosen.target.state.kind === "stopped") this.stopped(chosen);
    return chosen;
  }

  stopped(session: Member): void {
    this.#stopped = [...this.#stopped.filter((other) => other !== session), session];
  }

  remove(child: Member): void {
    this.members.splice(this.members.indexOf(child), 1);
    this.#stopped = this.#stopped.filter((other) => other !== child);
  }

  /** The newest child that is least like a tool's helper. */
  get #program(): Member | undefined {
    const rank = ({ target: { info } }: Member) => 2 * Number(!!info.isPackage) + Number(!!info.isWorker);
    return this.members
      .slice(1)
      .sort((a, b) => rank(b) - rank(a))
      .at(-1);
  }

  /** As a shell command does. */
  get #rootOnlyHoldsChildren(): boolean {
    return !this.root.target.threads;
  }
}

interface State {
  /** It has work under way, or a result that nobody has fetched. */
  readonly busy?: boolean;
  close?(): Promise<void>;
}

/** Where analyses keep what outlives a call: one object of each class. A session, a tree and a client each have one. */
export class AnalysisState {
  readonly #states = new Map<unknown, State>();

  get busy(): boolean {
    return [...this.#states.values()].some(({ busy }) => busy);
  }

  get<Kind extends object>(kind: new () => Kind): Kind {
    if (!this.#states.has(kind)) this.#states.set(kind, new kind());
    return this.#states.get(kind) as Kind;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#states.values()].map((state) => state.close?.()));
  }
}

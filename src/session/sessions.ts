import {
  backgroundContext,
  type CallContext,
  Condition,
  NO_WAIT,
  settlesWithin,
  throwIfCancelled,
  untilLimit,
} from "../base/async.ts";
import { asRingsideError, failureText, RingsideError } from "../base/errors.ts";
import { Logger } from "../base/log.ts";
import { DEFAULT_ENCODING } from "../base/text.ts";
import type { OpenContext } from "../target/descriptor.ts";
import type { Disposition } from "../target/model.ts";
import { type OpenRequest, ORIGINS } from "../target/requests.ts";
import { PendingTarget } from "../target/target.ts";
import type { Engines } from "./engines.ts";
import { Runs } from "./runs.ts";
import { Series } from "./series.ts";
import { Session } from "./session.ts";
import { AnalysisState, SessionTree } from "./session-tree.ts";
import { type TreeKeeper, treeListener } from "./tree-listener.ts";

const IDLE_CLOSURES_REMEMBERED = 100;
/** Sessions whose target has ended are kept for their output and for a restart. The oldest go first. */
const MAX_ENDED = 10;
/** How long a target may take to open, whatever the deadline of the call that asked for it. */
const OPENING_MS = 120_000;
const BUILD_MS = 30 * 60_000;

const log = new Logger("session");

/** A target that the operator named. It has exactly one of `pid`, `endpoint` and `kernel`. */
export interface AttachProfile {
  engine?: string;
  pid?: number;
  endpoint?: string;
  /** A DbgEng connection string. */
  kernel?: string;
}

interface SessionsOptions {
  engines: Engines;
  profiles?: Record<string, AttachProfile>;
  forbids?: OpenContext["forbids"];
  /** Every live session starts with the project's saved breakpoints. */
  loadsBreakpoints?: boolean;
  /** Of source files and programs' output that have no byte order mark. */
  encoding?: string;
  /** From which source may be fetched. */
  sourceHosts?: readonly URL[];
  maxSessions: number;
  /** Counts other clients' sessions, which share the limit. */
  openElsewhere?: () => number;
  idleTimeoutMs: number;
  /** Without it, what we launched is ended and what we attached to runs on. */
  onClose: Disposition | undefined;
}

interface Slot {
  session: Session;
  calls: number;
  idleTimer: NodeJS.Timeout;
  request: OpenRequest;
  sourceRoots: OpenContext["sourceRoots"];
}

/** Starts a new session's target. If it fails, the session is closed. */
type Start = (session: Session, call: CallContext) => Promise<void>;

/** Opens, finds and closes the sessions of one client. */
export class Sessions {
  onListChanged: (() => void) | undefined;
  /** Of analyses that belong to no session. */
  readonly analyses = new AnalysisState();
  readonly #slots = new Map<string, Slot>();
  readonly #changes = new Condition();
  readonly #shutdown = new AbortController();
  /** Opens and closes under way, which `closeAll` must see to their end. */
  readonly #pending = new Set<Promise<unknown>>();
  #idleClosures: string[] = [];
  /** The openings that have no session yet. */
  readonly #unregistered = new Set<unknown>();
  #lastId = 0;
  readonly #keeper: TreeKeeper = {
    used: (root) => this.#slots.get(root.id)?.idleTimer.refresh(),
    relaunch: (root, sameSeries) => this.#relaunch(root, NO_WAIT, sameSeries),
    close: (session, disposition) => this.close(session, disposition),
    track: (work) => this.#track(work),
    listChanged: () => this.onListChanged?.(),
  };

  constructor(readonly options: SessionsOptions) {}

  /** Those that are being opened count too, and those that have ended do not. */
  get count(): number {
    return this.#live.length + this.#unregistered.size;
  }

  get #roots(): Session[] {
    return [...this.#slots.values()].map(({ session }) => session);
  }

  get #live(): Session[] {
    return this.#roots.filter(({ ended }) => !ended);
  }

  /** Each root, followed by its children. */
  list(): Session[] {
    return [...this.#slots.values()].flatMap((slot) => slot.session.tree.members);
  }

  /** The id may be left out while there is only one tree that has not ended. */
  get(id: string | undefined): Session {
    const ids = this.#live.map((root) => root.id);
    if (id === undefined && ids.length > 1)
      throw new RingsideError("AMBIGUOUS_SESSION", `Several sessions are open: ${ids.join(", ")}.`);
    const session = this.find(id);
    if (!session) throw this.#missing(id);
    this.#slots.get(session.tree.root.id)?.idleTimer.refresh();
    return session;
  }

  find(id: string | undefined): Session | undefined {
    if (id !== undefined) return this.list().find((session) => session.id === id);
    const [only = this.#roots.at(-1), other] = this.#live;
    return other ? undefined : only?.tree.current;
  }

  /** Runs a call's work, during which the session is not idle. */
  async use<T>(session: Session, call: CallContext, work: () => Promise<T>): Promise<T> {
    const slot = this.#slots.get(session.tree.root.id);
    if (!slot || session.closed) throw this.#missing(session.id);
    slot.calls++;
    try {
      if (session.target.refresh) await settlesWithin(call, session.target.refresh());
      return await work();
    } finally {
      slot.calls--;
      if (!slot.session.closed) slot.idleTimer.refresh();
    }
  }

  /** If the call's limit comes first, the session is `waiting` and the opening goes on. A cancelled call leaves none. */
  async open(
    request: OpenRequest,
    call: CallContext,
    sourceRoots: OpenContext["sourceRoots"],
    start?: Start,
  ): Promise<Session> {
    const { engines, onClose, encoding = DEFAULT_ENCODING } = this.options;
    this.#checkRoom();
    for (const old of this.#roots.filter(({ ended }) => ended).slice(0, -MAX_ENDED)) void this.close(old);
    const disposition = onClose ?? (request.kind === "launch" ? "terminate" : "resume");
    const noninvasive = request.kind === "attach" && request.noninvasive;
    const tree = new SessionTree<Session>();
    tree.reportsChildren = request.kind === "launch" && request.followChildren === true;
    const register = () => {
      if (tree.members.length > 0) return tree.root;
      const id = `s${++this.#lastId}`;
      const session = new Session(id, attempt.pending, tree, {
        changes: this.#changes,
        engines,
        disposition,
        noninvasive,
        encoding,
        sourceHosts: this.options.sourceHosts,
      });
      session.opening = attempt.finished;
      this.#unregistered.delete(tree);
      const idleTimer = setTimeout(() => this.#closeIfIdle(id), this.options.idleTimeoutMs).unref();
      this.#slots.set(id, { session, calls: 0, idleTimer, request, sourceRoots });
      this.onListChanged?.();
      return session;
    };

    this.#unregistered.add(tree);
    const attempt = this.#attempt({ request, sourceRoots }, tree, disposition, call, { register, start });
    const finished: Promise<unknown> = attempt.finished.finally(() => this.#unregistered.delete(tree));

    const inTime = await settlesWithin(untilLimit(call), finished);
    try {
      if (inTime) await attempt.started;
      throwIfCancelled(call);
      return register();
    } catch (error) {
      attempt.giveUp.abort();
      // An error names no session, so nobody would know to close it.
      const [root] = tree.members;
      if (root && !root.closed) await this.close(root, request.kind === "launch" ? "terminate" : undefined);
      throw error;
    }
  }

  /** Ends a launched program and launches it again. While runs are left, one that exits is followed by the next. */
  async restart(session: Session, times: number, call: CallContext): Promise<void> {
    const { root } = session.tree;
    if (root.ended) this.#checkRoom();
    root.tree.runs = new Runs(times);
    await settlesWithin(untilLimit(call), this.#relaunch(root, call));
  }

  #relaunch(root: Session, call: CallContext, sameSeries = false): Promise<unknown> {
    const [slot, { tree, target: old, opening }] = [this.#slots.get(root.id), root];
    if (!slot) throw this.#missing(root.id);
    const { request } = slot;
    if (!sameSeries) tree.series = undefined;
    const before = async () => {
      await Promise.all([
        old.close("terminate"),
        ...tree.members.slice(1).map((child) => this.close(child, "terminate")),
      ]);
      await opening;
    };
    const start: Start = async (session, own) => {
      await session.launch?.prepare?.(session, own);
      await session.breakpoints.inherit(session.target.state.kind === "stopped" ? session.target.state.stop.thread : 0);
      const stays = request.kind === "launch" && request.stopOnEntry && tree.runs?.times === 1;
      if (!stays && session.target.state.kind === "stopped") await session.need("execution").resume({});
    };
    const attempt = this.#attempt(slot, tree, root.settings.disposition, call, { before, start });
    root.startOver(attempt.pending, attempt.finished);
    return attempt.finished;
  }

  #checkRoom(): void {
    const { maxSessions, openElsewhere } = this.options;
    const others = openElsewhere?.() ?? 0;
    const share = others > 0 ? ` Other clients have ${others}.` : "";
    if (this.count + others >= maxSessions)
      throw new RingsideError("TOO_MANY_SESSIONS", `At most ${maxSessions} sessions can be open at once.${share}`, {
        next: "Close one with debug_close, or ask the operator to raise --max-sessions.",
      });
  }

  /** Opens and starts the target of a tree's root. From here on, the tree hears nothing of an earlier one. */
  #attempt(
    { request, sourceRoots }: Pick<Slot, "request" | "sourceRoots">,
    tree: SessionTree<Session>,
    abandon: Disposition,
    call: CallContext,
    { before, register, start }: { before?(): Promise<void>; register?(): unknown; start?: Start },
  ) {
    const { engines, encoding = DEFAULT_ENCODING, forbids = () => false } = this.options;
    const giveUp = new AbortController();
    const signal = AbortSignal.any([giveUp.signal, this.#shutdown.signal]);
    const within = (ms: number) => ({
      ...backgroundContext(ms, signal),
      softDeadline: call.deadline,
      progress: call.progress,
    });
    const generation = ++tree.generation;
    const isCurrent = () => tree.generation === generation;
    const listener = treeListener(tree, this.#keeper, () => (isCurrent() ? tree.members[0] : undefined));
    const info = { engine: request.engine ?? "unknown", origin: ORIGINS[request.kind], kernel: false, folders: [] };
    const pending = new PendingTarget({ ...info, description: "not open yet" }, listener, async () => {
      giveUp.abort();
      await opened.catch(() => {});
      return "The target had not opened, and was given up.";
    });
    const opened = this.#track(async () => {
      await before?.();
      if (request.kind === "launch" && !tree.series) {
        const launches = await engines.launchesOf(request, within(BUILD_MS));
        if (isCurrent()) tree.series = new Series(launches);
      }
      const [current, own] = [tree.series?.current ?? request, within(OPENING_MS)];
      const target = await engines.withChosen(current, async (descriptor) => {
        pending.info.engine = descriptor.name;
        const engine = await descriptor.load(engines.settings);
        throwIfCancelled(own);
        return engine.open(current, { listener, call: own, abandon, forbids, sourceRoots, encoding });
      });
      if (signal.aborted) await target.close(abandon);
      throwIfCancelled(own);
      register?.();
      listener.replaced(target);
      return own;
    });
    const started = opened.then((own) => start?.(tree.root, { ...own, deadline: 0, limit: own.deadline }));
    const finished: Promise<unknown> = started
      .catch((error: unknown) => (isCurrent() ? this.#abandon(tree, pending, error) : undefined))
      .finally(() => {
        for (const session of isCurrent() ? tree.members : []) session.opening = undefined;
        this.#changes.notify();
      });
    return { pending, giveUp, started, finished };
  }

  /** For an opening that failed. If its call has already answered, the session is left to say so. */
  async #abandon(tree: SessionTree<Session>, pending: PendingTarget, error: unknown): Promise<void> {
    log.write("warn", "A target did not open", error);
    const [root] = tree.members;
    if (!root || root.closed) return;
    const { target } = root;
    root.target = pending;
    if (target !== pending)
      await this.#track(() =>
        target.close(target.info.origin === "launched" ? "terminate" : root.settings.disposition),
      );
    const { code, next } = asRingsideError(error);
    tree.output.add({ stream: "log", text: `${failureText(error)} ${next}\n` });
    pending.fail(`the target did not open (${code})`);
  }

  /** The first session with a stop or an end that no result has shown. Undefined if there is none by the deadline. */
  async nextStop(call: CallContext): Promise<Session | undefined> {
    const unreportedStop = () => this.list().find((session) => session.unreported && !session.run.busy);
    const mayCome = () => this.list().some((session) => session.run.busy);
    await this.#changes.wait(() => unreportedStop() !== undefined || !mayCome(), call);
    throwIfCancelled(call);
    return unreportedStop();
  }

  /** Closing a root closes its tree. Returns what became of the target. */
  async close(session: Session, disposition = session.settings.disposition): Promise<string> {
    if (session.closed) throw this.#missing(session.id);
    const { tree } = session;
    const children = session === tree.root ? tree.members.slice(1) : [];
    if (session === tree.root) {
      clearTimeout(this.#slots.get(session.id)?.idleTimer);
      this.#slots.delete(session.id);
    } else tree.remove(session);
    log.write("info", `Closing ${session.id} with ${disposition}`);
    this.onListChanged?.();
    const closings = [...children.map((child) => this.close(child, disposition)), session.close(disposition)];
    return (await this.#track(() => Promise.all(closings))).at(-1) ?? "";
  }

  /** Ends everything, batches and opens under way included; no session can be opened afterwards. */
  async closeAll(): Promise<void> {
    this.#shutdown.abort();
    await Promise.allSettled([
      ...[...this.#slots.values()].map(({ session }) => this.close(session)),
      ...this.#pending,
      this.analyses.close(),
    ]);
  }

  #closeIfIdle(id: string): void {
    const slot = this.#slots.get(id);
    if (!slot) return;
    if (slot.session.held || slot.calls > 0) {
      slot.idleTimer.refresh();
      return;
    }
    this.#idleClosures = [...this.#idleClosures, id].slice(-IDLE_CLOSURES_REMEMBERED);
    void this.close(slot.session);
  }

  #missing(id: string | undefined): RingsideError {
    const ids = this.list().map((session) => session.id);
    const extras = ids.length > 0 ? { next: `The open sessions are: ${ids.join(", ")}.` } : {};
    const meant = id ?? `s${this.#lastId}`;
    if (this.#idleClosures.includes(meant))
      return new RingsideError("NO_SESSION", `${meant} was closed because it was idle (--idle-timeout).`, extras);
    return new RingsideError("NO_SESSION", id ? `There is no session ${id}.` : "No session is open.", extras);
  }

  #track<T>(work: () => Promise<T>): Promise<T> {
    const tracked = work().finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
    return tracked;
  }
}

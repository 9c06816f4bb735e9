import { type CallContext, Mutex, settlesWithin, throwIfCancelled, untilLimit } from "../base/async.ts";
import { failureText, invalid, RingsideError, unsupported } from "../base/errors.ts";
import { Logger } from "../base/log.ts";
import { isRead } from "../target/effects.ts";
import type { Binding, FrameRef, Location } from "../target/model.ts";
import { FilterTable } from "./hit-filters.ts";
import { type Breakpoint, type BreakpointRequest, type Debuggee, takeHit, takePassed } from "./hits.ts";
import type { OutputLog } from "./output.ts";
import { WatchedValues } from "./watched-values.ts";

const MAX_BREAKPOINTS = 500;
/** Breakpoints that serve one resume are numbered apart, so that the caller's have no gaps. */
const FIRST_GOAL_ID = 1_000_000;
const BEING_SET: Binding = { bound: false, why: "being set" };

const log = new Logger("breakpoints");

/** What the tables of one session tree have in common. */
export interface SharedBreakpoints {
  entries: Map<number, Breakpoint>;
  lastId: number;
  tables: Set<BreakpointTable>;
}

/** A session's breakpoints. The target only reports that a site was reached; whether that stops it is decided here. */
export class BreakpointTable {
  /** Conditions that could not be evaluated on the way to the current stop. */
  failedConditions: { id: number; why: string }[] = [];
  /** This thread passes breakpoints, which still count and log its hits. */
  unstoppedThread: number | undefined;
  readonly watched: WatchedValues;
  readonly filters: FilterTable;
  readonly #entries: Map<number, Breakpoint>;
  /** The sites that this target has been given, and how they bound in it. */
  readonly #bindings = new Map<number, Binding>();
  #goal: { id: number; active: boolean } = { id: FIRST_GOAL_ID, active: false };
  /** Changes reach the target in order, also after the call that asked for one has answered. */
  readonly #changes = new Mutex();

  constructor(
    private readonly session: Debuggee,
    private readonly output: OutputLog,
    private readonly shared: SharedBreakpoints,
  ) {
    this.#entries = shared.entries;
    this.watched = new WatchedValues(session);
    this.filters = new FilterTable(session);
    shared.tables.add(this);
  }

  list(): Breakpoint[] {
    return [...this.#entries.values()];
  }

  /** Adds all or none. At the call's limit, those that the target has not taken yet are returned as being set. */
  async add(requests: BreakpointRequest[], call: CallContext): Promise<Breakpoint[]> {
    throwIfCancelled(call);
    if (this.#entries.size + requests.length > MAX_BREAKPOINTS)
      throw invalid(`A session holds at most ${MAX_BREAKPOINTS} breakpoints.`, "Remove some with debug_breakpoints.");
    const added = requests.map((request) => ({
      ...request,
      id: ++this.shared.lastId,
      enabled: request.enabled ?? true,
      hits: 0,
      binding: BEING_SET,
    }));
    for (const entry of added) this.#entries.set(entry.id, entry);
    const setting = this.#changes.run(() =>
      this.#forEach(added, async (entry) => {
        if (entry.enabled && this.#entries.has(entry.id)) await this.#setInTree(entry);
      }),
    );
    try {
      if (await settlesWithin(untilLimit(call), setting)) await setting;
      throwIfCancelled(call);
    } catch (error) {
      for (const { id } of added) this.discard(id);
      throw error;
    } finally {
      setting.catch((error: unknown) => {
        for (const entry of added)
          if (entry.binding === BEING_SET) entry.binding = { bound: false, why: failureText(error) };
      });
    }
    return added;
  }

  async remove(ids: number[], call: CallContext): Promise<Breakpoint[]> {
    return this.#change(ids, call, async ({ id }) => {
      await this.#removeFromTree(id);
      this.#entries.delete(id);
    });
  }

  async setEnabled(ids: number[], enabled: boolean, call: CallContext): Promise<Breakpoint[]> {
    return this.#change(ids, call, async (entry) => {
      if (entry.enabled === enabled) return;
      entry.enabled = enabled;
      await (enabled ? this.#setInTree(entry) : this.#removeFromTree(entry.id)).catch((error: unknown) => {
        entry.enabled = !enabled;
        throw error;
      });
    });
  }

  async #change(ids: number[], call: CallContext, change: (entry: Breakpoint) => Promise<void>) {
    const entries = this.#find(ids);
    await this.#changes.run(() => this.#forEach(entries, change), untilLimit(call));
    return entries;
  }

  async #forEach(entries: Breakpoint[], change: (entry: Breakpoint) => Promise<void>): Promise<void> {
    if (this.session.has("breakpoints")?.batches) {
      const outcomes = await Promise.allSettled(entries.map(change));
      for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    } else for (const entry of entries) await change(entry);
  }

  /** Gives a new target the breakpoints that there are. With its `thread` it is the same program, and watches data too. */
  async inherit(thread?: number): Promise<void> {
    const enabled = this.list().filter((entry) => entry.enabled);
    await Promise.allSettled(enabled.filter(({ site }) => site.kind !== "data").map((entry) => this.#set(entry)));
    for (const entry of enabled) {
      if (entry.site.kind !== "data" || thread === undefined) continue;
      entry.site = { ...entry.site, place: { thread, frame: 0 } };
      await this.#set(entry).catch(log.ignored("A data breakpoint of the last run"));
      if (!entry.binding.bound) entry.binding = { bound: false, why: "it was in the last run's memory; set it again" };
    }
  }

  /** The target is being replaced. */
  startOver(): void {
    this.#bindings.clear();
    this.watched.clear();
    this.filters.forget();
    this.#goal.active = false;
    for (const entry of this.list()) Object.assign(entry, { hits: 0, binding: BEING_SET });
  }

  resumed(): void {
    this.failedConditions = [];
    this.watched.changes = [];
  }

  /** Sets the place that the next resume runs to. It lasts until `dropGoal`. */
  async setGoal(location: Location): Promise<Binding> {
    const sites = this.session.need("breakpoints");
    this.#goal = { id: this.#goal.id + 1, active: true };
    this.#bindings.set(this.#goal.id, BEING_SET);
    return sites.set(this.#goal.id, { kind: "code", location });
  }

  dropGoal(): void {
    if (!this.#goal.active) return;
    this.#goal.active = false;
    this.#removeLater(this.#goal.id);
  }

  /** Whether one of these was set on a line, which is then the one to show, in a library too. */
  namesLine(ids: number[] = []): boolean {
    return ids
      .map((id) => this.#entries.get(id)?.site)
      .some((site) => site?.kind === "code" && site.location.kind === "line");
  }

  isGoal(id: number): boolean {
    return id > FIRST_GOAL_ID && id <= this.#goal.id;
  }

  /** Resolves once the target has every change that was asked for. */
  settled(): Promise<void> {
    return this.#changes.idle();
  }

  bindingChanged(id: number, binding: Binding): void {
    const entry = this.#entries.get(id);
    if (!entry || !this.#bindings.has(id)) return;
    this.#bindings.set(id, binding);
    const everywhere = [...this.shared.tables].map((table) => table.#bindings.get(id));
    entry.binding = everywhere.find((one) => one?.bound) ?? binding;
  }

  /** An address that is watched means something in one process only. */
  async #setInTree(entry: Breakpoint): Promise<void> {
    const others = entry.site.kind === "data" ? [] : [...this.shared.tables].filter((table) => table !== this);
    await this.#set(entry);
    await Promise.allSettled(others.map((table) => table.#set(entry)));
  }

  async #set({ id, site, condition }: Breakpoint): Promise<void> {
    if (this.#bindings.has(id)) return;
    this.#bindings.set(id, BEING_SET);
    if (this.session.awaitsRestart) return this.bindingChanged(id, { bound: false, why: "it waits for debug_restart" });
    try {
      const reads = condition !== undefined && isRead(this.session.expressionEffects(condition));
      const sites = this.session.need("breakpoints");
      if (site.kind === "code" && site.hardware && !sites.hardware)
        throw unsupported(
          "This target has no breakpoints with access execute.",
          "Leave out access, for an ordinary one.",
        );
      const binding = await sites.set(id, site, reads ? condition : undefined);
      if (site.kind === "data" && binding.bound) await this.watched.add(id, site, binding.read);
      // The target may have bound it meanwhile.
      if (this.#bindings.get(id) === BEING_SET) this.bindingChanged(id, binding);
    } catch (error) {
      this.#bindings.delete(id);
      throw error;
    }
  }

  async #removeFromTree(id: number): Promise<void> {
    await this.#remove(id);
    await Promise.allSettled([...this.shared.tables].map((table) => table.#remove(id)));
  }

  async #remove(id: number): Promise<void> {
    if (!this.#bindings.has(id)) return;
    if (!this.session.awaitsRestart) await this.session.need("breakpoints").remove(id);
    this.#bindings.delete(id);
    this.watched.remove(id);
  }

  async reached(ids: number[], thread: number): Promise<number[]> {
    log.write("debug", `Reached ${ids.join(", ")}`);
    const stopping: number[] = [];
    for (const id of ids) if (await this.#stops(id, { thread, frame: 0 })) stopping.push(id);
    const entry = ids.length === 1 ? this.#entries.get(ids[0] ?? 0) : undefined;
    if (ids.length > 1) await this.filters.clear();
    else if (entry?.enabled) await this.filters.update(entry, thread, this.shared.tables.size === 1);
    return stopping;
  }

  passed(id: number, values: string[]): void {
    const entry = this.#entries.get(id);
    if (entry?.enabled) takePassed(entry, values, this.output);
  }

  async #stops(id: number, place: FrameRef): Promise<boolean> {
    if (this.isGoal(id)) return this.#goal.active && id === this.#goal.id;
    const entry = this.#entries.get(id);
    if (!entry?.enabled) return false;
    await this.watched.hit(id, place);
    try {
      if (entry.analysis) return await entry.analysis.hit(place, this.session);
      if (!(await takeHit(entry, place, this.session, this.output))) return false;
    } catch (error) {
      this.failedConditions.push({ id, why: failureText(error) });
      return true;
    }
    if (entry.temporary) this.discard(id);
    return !entry.log && place.thread !== this.unstoppedThread;
  }

  /** Removes a breakpoint without waiting for the target, which may have ended. */
  discard(id: number): void {
    this.#entries.delete(id);
    for (const table of this.shared.tables) table.#removeLater(id);
  }

  /** Nobody waits for this, and a site that stays behind stops nothing, so a failure is of no consequence. */
  #removeLater(id: number): void {
    this.#changes.run(() => this.#remove(id)).catch(log.ignored(`Removing breakpoint ${id}`));
  }

  #find(ids: number[]): Breakpoint[] {
    return [...new Set(ids)].map((id) => {
      const entry = this.#entries.get(id);
      if (!entry) throw new RingsideError("NO_SUCH_BREAKPOINT", `There is no breakpoint ${id}; none was changed.`);
      return entry;
    });
  }
}

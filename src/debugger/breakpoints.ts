import { RingsideError } from "../errors.ts";
import { backgroundJob } from "../platform/job.ts";
import type { Breakpoints } from "./abilities.ts";
import type { HitRule, LogMessage } from "./breakpoint-rules.ts";
import { failureText } from "./failure.ts";
import type { Binding, BreakpointSite, Location, Place } from "./model.ts";
import type { OutputLog } from "./output.ts";
import type { Target } from "./target.ts";

const MAX_BREAKPOINTS = 500;
const LOG_TIMEOUT_MS = 5000;
/** Breakpoints that serve one resume are numbered apart, so that the caller's have no gaps. */
const FIRST_GOAL_ID = 1_000_000;

export interface BreakpointRequest {
  /** The site in the caller's words. */
  at: string;
  site: BreakpointSite;
  condition?: string;
  hit?: HitRule;
  log?: LogMessage;
  temporary?: boolean;
}

export interface Breakpoint extends BreakpointRequest {
  id: number;
  enabled: boolean;
  /** The times it was reached with its condition true. */
  hits: number;
  binding: Binding;
}

/** A session's breakpoints. The target only reports that a site was reached; whether that stops it is decided here. */
export class BreakpointTable {
  /** Conditions that could not be evaluated on the way to the current stop. */
  failedConditions: { id: number; why: string }[] = [];
  readonly #target: Target;
  readonly #sites: () => Breakpoints;
  readonly #output: OutputLog;
  readonly #entries = new Map<number, Breakpoint>();
  #lastId = 0;
  #goal: { id: number; active: boolean } = { id: FIRST_GOAL_ID, active: false };
  #removals: Promise<unknown> = Promise.resolve();

  constructor(target: Target, sites: () => Breakpoints, output: OutputLog) {
    this.#target = target;
    this.#sites = sites;
    this.#output = output;
  }

  list(): Breakpoint[] {
    return [...this.#entries.values()];
  }

  /** Adds all or none. */
  async add(requests: BreakpointRequest[]): Promise<Breakpoint[]> {
    const sites = this.#sites();
    if (this.#entries.size + requests.length > MAX_BREAKPOINTS)
      throw new RingsideError("INVALID_ARGUMENT", `A session holds at most ${MAX_BREAKPOINTS} breakpoints.`, {
        next: "Remove some with debug_breakpoints.",
      });
    const added: Breakpoint[] = [];
    try {
      for (const request of requests) {
        const binding: Binding = { bound: false, why: "being set" };
        const entry: Breakpoint = { ...request, id: ++this.#lastId, enabled: true, hits: 0, binding };
        this.#entries.set(entry.id, entry);
        added.push(entry);
        entry.binding = await sites.set(entry.id, entry.site);
      }
    } catch (error) {
      for (const { id } of added) this.#discard(id);
      throw error;
    }
    return added;
  }

  async remove(ids: number[]): Promise<Breakpoint[]> {
    const entries = this.#find(ids);
    for (const entry of entries) {
      if (entry.enabled) await this.#sites().remove(entry.id);
      this.#entries.delete(entry.id);
    }
    return entries;
  }

  async setEnabled(ids: number[], enabled: boolean): Promise<Breakpoint[]> {
    const entries = this.#find(ids);
    for (const entry of entries) {
      if (entry.enabled === enabled) continue;
      entry.enabled = enabled;
      try {
        if (enabled) entry.binding = await this.#sites().set(entry.id, entry.site);
        else await this.#sites().remove(entry.id);
      } catch (error) {
        entry.enabled = !enabled;
        throw error;
      }
    }
    return entries;
  }

  /** Sets the place that the next resume runs to. It lasts until `dropGoal`. */
  async setGoal(location: Location): Promise<Binding> {
    const sites = this.#sites();
    this.#goal = { id: this.#goal.id + 1, active: true };
    return sites.set(this.#goal.id, { kind: "code", location });
  }

  dropGoal(): void {
    if (!this.#goal.active) return;
    this.#goal.active = false;
    this.#discard(this.#goal.id);
  }

  isGoal(id: number): boolean {
    return id > FIRST_GOAL_ID && id <= this.#goal.id;
  }

  /** Resolves once the target is rid of the breakpoints that have served their turn. */
  async settled(): Promise<void> {
    await this.#removals;
  }

  bindingChanged(id: number, binding: Binding): void {
    const entry = this.#entries.get(id);
    if (entry) entry.binding = binding;
  }

  async reached(ids: number[], thread: number): Promise<number[]> {
    const stopping: number[] = [];
    for (const id of ids) if (await this.#stops(id, { thread, frame: 0 })) stopping.push(id);
    return stopping;
  }

  async #stops(id: number, place: Place): Promise<boolean> {
    if (this.isGoal(id)) return this.#goal.active && id === this.#goal.id;
    const entry = this.#entries.get(id);
    if (!entry?.enabled) return false;
    try {
      if (entry.condition !== undefined && !(await this.#target.holds(entry.condition, place))) return false;
    } catch (error) {
      this.failedConditions.push({ id, why: failureText(error) });
      return true;
    }
    entry.hits++;
    if (entry.hit && !entry.hit.accepts(entry.hits)) return false;
    if (entry.log) this.#output.add({ stream: "log", text: `${await this.#fill(entry.log, place)}\n` });
    if (entry.temporary) this.#discard(id);
    return !entry.log;
  }

  async #fill({ parts }: LogMessage, place: Place): Promise<string> {
    const job = backgroundJob(LOG_TIMEOUT_MS);
    let text = "";
    for (const part of parts) {
      try {
        text += "literal" in part ? part.literal : (await this.#target.evaluate(part.expression, place, job)).value;
      } catch (error) {
        text += `<${failureText(error)}>`;
      }
    }
    return text;
  }

  /** Nobody waits for this, and a site that stays behind stops nothing, so a failure is of no consequence. */
  #discard(id: number): void {
    this.#entries.delete(id);
    this.#removals = this.#removals.then(() => this.#sites().remove(id)).catch(() => {});
  }

  #find(ids: number[]): Breakpoint[] {
    return [...new Set(ids)].map((id) => {
      const entry = this.#entries.get(id);
      if (!entry) throw new RingsideError("NO_SUCH_BREAKPOINT", `There is no breakpoint ${id}; none was changed.`);
      return entry;
    });
  }
}

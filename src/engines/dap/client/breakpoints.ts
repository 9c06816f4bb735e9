import { basename } from "node:path";
import { Coalescer } from "../../../base/async.ts";
import { EngineRefusal, failureText, orElse } from "../../../base/errors.ts";
import { Logger } from "../../../base/log.ts";
import { hex, parseInteger } from "../../../base/numbers.ts";
import { clipped, fileName, matchesWildcard } from "../../../base/strings.ts";
import type { SourceLocator } from "../../../symbols/source-locator.ts";
import type { HitFilter } from "../../../target/capabilities.ts";
import type { Binding, BreakpointSite, FrameRef, Location } from "../../../target/model.ts";
import type { Target, TargetListener } from "../../../target/target.ts";
import { BreakpointManager, type PhysicalBreakpoint, unbound } from "../../common/breakpoint-manager.ts";
import type { P, Stopped } from "../protocol/messages.ts";
import type { Connection } from "./connection.ts";
import type { FrameHooks, Frames } from "./frames.ts";
import { ModuleBreakpoints, type ModuleHooks, type PlainLocation } from "./module-breakpoints.ts";
import { MAX_VALUE_LENGTH, type ValueHooks } from "./values.ts";

/** The protocol sets breakpoints a whole list at a time: one for each file, and one for each other kind. */
type ListName = `file ${string}` | "function" | "address" | "data";

interface Native {
  list: ListName;
  /** A line, a name, an address or a watch, by `list`. */
  place: string;
  answer?: P.Breakpoint;
  /** Of a filter that is the protocol's own condition. */
  condition?: string;
}

/** One of the adapter's breakpoints, which a thread has just reached. */
export interface FilterSite {
  site: number;
  id: number | undefined;
  /** Of a function breakpoint. */
  name: string | undefined;
  stopped: Stopped;
  place: FrameRef;
}

export interface BreakpointHooks
  extends ModuleHooks,
    Pick<FrameHooks, "isSystem">,
    Pick<ValueHooks, "evaluatesItself"> {
  /** The paths by which the symbols know the source files of this name. */
  recordedFiles?(name: string): Promise<string[]>;
  /** Exception filters that are always on, and those that an exception breakpoint adds. */
  exceptionFilters?: { always: string[]; thrown: string[] };
  /** A function breakpoint's name as the adapter matches it. Of several, each is set unless one before it binds. */
  functionNames?(written: string): string[];
  /** Its function breakpoints match by name at each call. Those not seen to bind are sent again at each stop. */
  resendsFunctions?: boolean;
  /** For an adapter that can be extended, or that has commands for it. */
  filters?: { set(at: FilterSite, filter: HitFilter): Promise<boolean>; clear(): Promise<unknown> };
  /** Otherwise: a read as the `condition` of a breakpoint, where that calls nothing and stops if it fails. */
  ownCondition?(read: string): string;
}

interface BreakpointParts {
  connection: Connection;
  frames: Frames;
  hooks: BreakpointHooks;
  listener: TargetListener;
  locator: SourceLocator;
  target(): Target;
}

const USUAL_FILTERS = { always: ["uncaught"], thrown: ["raised", "all"] };
const log = new Logger("dap");

export class DapBreakpoints extends BreakpointManager<Native> {
  readonly inModules: ModuleBreakpoints;
  #hasFilters = false;
  #lastHit: { stopped: Stopped; physical: PhysicalBreakpoint<Native>[] } | undefined;
  /** Settles once the files of all the sites that are being set have been found. */
  #located = Promise.resolve();
  readonly #sending = new Map<ListName, Coalescer>();
  /** Their bindings are not announced, as they may have more places to try. */
  readonly #beingSet = new Set<number>();

  constructor(private readonly parts: BreakpointParts) {
    super();
    this.inModules = new ModuleBreakpoints(parts.frames, parts.hooks, parts.target);
    parts.connection.on("ringside/passed", ({ hits }) => {
      for (const [site, values] of hits)
        parts.listener.passed(
          site,
          values.map((value) => clipped(value, MAX_VALUE_LENGTH)),
        );
    });
    parts.connection.on("breakpoint", ({ reason, breakpoint: changed }) => {
      const physical = this.physical.find(({ answer }) => answer?.id !== undefined && answer.id === changed.id);
      if (!physical || reason === "removed") return;
      physical.answer = { ...physical.answer, ...changed };
      this.#announce(physical);
    });
  }

  get isEmpty(): boolean {
    return this.physical.length + this.sites.size + this.inModules.waiting.length === 0;
  }

  async set(id: number, site: BreakpointSite): Promise<Binding> {
    await this.clearFilters();
    if (site.kind === "load") return unbound("this debugger does not stop at module loads");
    if (site.kind === "exception") {
      if (this.#filters("thrown").length === 0) return unbound("this debugger stops only at uncaught exceptions");
      this.sites.set(id, site);
      await this.sendFilters();
      return { bound: true, where: site.match ?? "every exception" };
    }
    return site.kind === "data"
      ? this.#setFirstThatBinds(id, await this.#dataPlace(site))
      : this.#setCode(id, site.location);
  }

  async setFilter(site: number, filter: HitFilter, thread: number): Promise<boolean> {
    const { filters, ownCondition } = this.parts.hooks;
    const { stopped, physical: [hit, other] = [] } = this.#lastHit ?? {};
    if (!stopped || !hit || other) return false;
    for (const text of [filter.condition, filter.haltWhen, ...filter.expressions])
      if (text && (await this.parts.hooks.evaluatesItself?.(text, { thread, frame: 0 }))) return false;
    this.#hasFilters = true;
    const name = hit.list === "function" ? hit.place : undefined;
    if (filters) return filters.set({ site, id: hit.answer?.id, name, stopped, place: { thread, frame: 0 } }, filter);
    if (!ownCondition || filter.condition === undefined || hit.condition !== undefined) return false;
    hit.condition = ownCondition(filter.condition);
    await this.#send(hit.list);
    if (hit.answer?.verified) return false;
    // It refused the text, and the breakpoint with it.
    hit.condition = "";
    await this.#send(hit.list);
    return false;
  }

  async clearFilters(): Promise<void> {
    if (!this.#hasFilters) return;
    this.#hasFilters = false;
    const filtered = this.physical.filter(({ condition }) => condition !== undefined);
    for (const physical of filtered) physical.condition = undefined;
    await Promise.all([this.parts.hooks.filters?.clear(), ...listsOf(filtered).map((list) => this.#send(list))]);
  }

  /** At a stop, for what may have loaded since the last. */
  async retry(): Promise<void> {
    for (const [id, location] of this.inModules.waiting)
      this.parts.listener.bindingChanged(id, await this.#setCode(id, location));
    const pending = this.physical.some(({ list, answer }) => list === "function" && !answer?.verified);
    if (pending && this.parts.hooks.resendsFunctions) await this.#send("function");
  }

  async #setCode(id: number, location: Location): Promise<Binding> {
    const plain = await this.inModules.place(id, location);
    if (typeof plain === "string") return unbound(plain);
    const places = this.#codePlaces(plain);
    this.#located = Promise.allSettled([this.#located, places]).then(() => {});
    let binding = await this.#setFirstThatBinds(id, await places);
    if (plain.kind === "line" && this.parts.hooks.recordedFiles && typeof (await places) !== "string") {
      const others = binding.bound ? [] : await this.#otherSpellings(plain);
      if (others.length > 0) binding = await this.#setFirstThatBinds(id, others);
      // A library that loads later may have the file under another path.
      await this.inModules.awaitLoads(id, binding.bound ? undefined : plain);
    }
    const armed = plain.kind === "function" && this.parts.hooks.resendsFunctions;
    return binding.bound ? binding : { ...binding, armed };
  }

  /** A link, a prefix map or -trimpath makes the symbols name a file otherwise than its user does. */
  async #otherSpellings({ file, line }: Location & { kind: "line" }): Promise<Native[]> {
    const { hooks, locator } = this.parts;
    const recorded = (await hooks.recordedFiles?.(fileName(file)).catch(orElse([]))) ?? [];
    // Go names a function after its package's path, as it does a file.
    const isLibrary = (path: string) => hooks.isSystem?.({ function: path, source: { file: path, line } }) === true;
    return (await locator.spellingsOf(file, recorded, isLibrary)).map((path) => ({
      list: `file ${path}`,
      place: `${line}`,
    }));
  }

  /** Tries each place until one binds. Those that did not stay set, as their code may load later. */
  async #setFirstThatBinds(id: number, places: Native[] | string): Promise<Binding> {
    if (typeof places === "string") return unbound(places);
    let refusal = "";
    for (const wanted of places) {
      this.#beingSet.add(id);
      const physical = this.acquire(id, `${wanted.list}\0${wanted.place}`, () => wanted);
      try {
        if (!physical.answer) await this.#send(physical.list);
      } catch (error) {
        this.drop((other) => other === physical);
        if (!(error instanceof EngineRefusal)) throw error;
        refusal = error.detail ?? error.message;
      } finally {
        this.#beingSet.delete(id);
      }
      if (physical.answer?.verified) break;
    }
    return this.#bindingOf(id) ?? unbound(refusal);
  }

  #bindingOf(id: number): Binding | undefined {
    const bindings = this.usedBy(id).map(bindingOf);
    return bindings.find(({ bound }) => bound) ?? bindings[0];
  }

  async remove(id: number): Promise<void> {
    if (this.sites.delete(id)) return this.sendFilters();
    await this.inModules.remove(id);
    await this.clearFilters();
    await Promise.all(listsOf(this.release(id)).map((list) => this.#send(list)));
  }

  async removeAll(): Promise<void> {
    for (const list of listsOf(this.drop(() => true))) await this.#send(list);
  }

  /** For a call into the target, which a breakpoint would leave unfinished. */
  async withAllDisabled<T>(work: () => Promise<T>): Promise<T> {
    const lists = listsOf(this.physical);
    for (const list of lists) await this.#request(list, []);
    const restore = () => Promise.all(lists.map((list) => this.#send(list)));
    const result = await work().catch((error: unknown) => {
      // After a timeout the adapter is still busy, and answers this later or never.
      restore().catch(log.ignored("Restoring breakpoints"));
      throw error;
    });
    await restore();
    return result;
  }

  async sendFilters(): Promise<void> {
    if (!this.parts.connection.capabilities.exceptionBreakpointFilters?.length) return;
    const filters = [...this.#filters("always"), ...(this.sites.size > 0 ? this.#filters("thrown") : [])];
    await this.parts.connection.request("setExceptionBreakpoints", { filters });
  }

  /** Not every adapter says which breakpoint it was, and those that do may name only one of several at a place. */
  async hitBy(stopped: Stopped, thread: number): Promise<number[]> {
    const { hitBreakpointIds = [], reason } = stopped;
    const [top] = await this.parts.frames.raw(thread, 1);
    const isHit = ({ list, place, answer }: Native) => {
      if (
        answer?.id !== undefined &&
        hitBreakpointIds.includes(answer.id) &&
        (list === "data") === (reason === "data breakpoint")
      )
        return true;
      if (list === "address" && reason !== "data breakpoint")
        return parseInteger(top?.instructionPointerReference ?? "") === BigInt(place);
      if (hitBreakpointIds.length > 0) return false;
      if (reason === "data breakpoint") return list === "data";
      if (list === "function")
        return reason === "function breakpoint" && place.split(/\W/).at(-1) === top?.name.split(/\W/).at(-1);
      const isFile =
        list === `file ${top?.source?.path}` || (!!top?.source?.path && answer?.source?.path === top.source.path);
      return isFile && (answer?.line ?? Number(place)) === top?.line;
    };
    this.#lastHit = { stopped, physical: this.physical.filter(isHit) };
    return this.sitesAt(isHit);
  }

  /** `names` are what the exception is known by. */
  forException(names: string[]): number[] {
    return this.sitesFor("exception", (match) => names.some((name) => matchesWildcard(match, name)));
  }

  #filters(kind: "always" | "thrown"): string[] {
    return (this.parts.hooks.exceptionFilters ?? USUAL_FILTERS)[kind].filter((name) =>
      this.parts.connection.capabilities.exceptionBreakpointFilters?.some(({ filter }) => filter === name),
    );
  }

  async #codePlaces(location: PlainLocation): Promise<Native[] | string> {
    const { capabilities } = this.parts.connection;
    if (location.kind === "address")
      return capabilities.supportsInstructionBreakpoints
        ? [{ list: "address", place: hex(location.address) }]
        : "this debugger has no address breakpoints";
    if (location.kind === "function")
      return capabilities.supportsFunctionBreakpoints
        ? (this.parts.hooks.functionNames?.(location.name) ?? [location.name]).map((place) => ({
            list: "function",
            place,
          }))
        : "this debugger has no function breakpoints";
    const found = await this.parts.locator.locate(location.file, location.line);
    return "why" in found ? found.why : [{ list: `file ${found.path}`, place: `${location.line}` }];
  }

  async #dataPlace({ expression, place, access, size }: BreakpointSite & { kind: "data" }): Promise<Native[] | string> {
    const { connection, frames } = this.parts;
    if (!connection.capabilities.supportsDataBreakpoints) return "this debugger has no data breakpoints";
    try {
      const name = /^\s*(?:0x|&)/.test(expression) ? expression : `&(${expression})`;
      const { dataId, description } = await connection.request("dataBreakpointInfo", {
        name,
        frameId: await frames.idOf(place),
        bytes: size,
      });
      const accessType = access === "write" ? "write" : "readWrite";
      return dataId === null ? description : [{ list: "data", place: JSON.stringify({ dataId, accessType }) }];
    } catch (error) {
      return failureText(error);
    }
  }

  /** Changes to a list that come together share one request. */
  async #send(list: ListName): Promise<void> {
    await this.#located;
    const sender = this.#sending.get(list) ?? new Coalescer(() => this.#sendNow(list));
    this.#sending.set(list, sender);
    return sender.run();
  }

  async #sendNow(list: ListName): Promise<void> {
    const listed = this.physical.filter((physical) => physical.list === list);
    const { breakpoints } = await this.#request(list, listed);
    for (const [index, physical] of listed.entries()) physical.answer = breakpoints?.[index];
    for (const physical of listed) this.#announce(physical);
  }

  #request(list: ListName, listed: Native[]): Promise<{ breakpoints?: P.Breakpoint[] }> {
    const { connection } = this.parts;
    const each = <T>(form: (place: string) => T) =>
      listed.map(({ place, condition }) => ({ ...form(place), condition }));
    if (list === "function")
      return connection.request("setFunctionBreakpoints", { breakpoints: each((name) => ({ name })) });
    if (list === "data")
      return connection.request("setDataBreakpoints", { breakpoints: each((place) => JSON.parse(place)) });
    if (list === "address")
      return connection.request("setInstructionBreakpoints", {
        breakpoints: each((instructionReference) => ({ instructionReference })),
      });
    const source = { path: list.slice("file ".length) };
    return connection.request("setBreakpoints", { source, breakpoints: each((place) => ({ line: Number(place) })) });
  }

  #announce(physical: PhysicalBreakpoint<Native>): void {
    for (const id of physical.ids) {
      if (this.#beingSet.has(id)) continue;
      const binding = physical.answer?.verified ? bindingOf(physical) : this.#bindingOf(id);
      if (binding) this.parts.listener.bindingChanged(id, binding);
    }
  }
}

function bindingOf({ list, place, answer }: Native): Binding {
  if (!answer?.verified) return unbound(answer?.message?.trim() || "no loaded code matches it yet");
  const path = answer.source?.path ?? (list.startsWith("file ") ? list.slice("file ".length) : undefined);
  const position = path && `${basename(path)}:${answer.line ?? place}`;
  const name = list === "data" ? JSON.parse(place).dataId : !list.startsWith("file ") && place;
  return { bound: true, where: [name, position].filter(Boolean).join(" ") };
}

function listsOf(breakpoints: Native[]): ListName[] {
  return [...new Set(breakpoints.map(({ list }) => list))];
}

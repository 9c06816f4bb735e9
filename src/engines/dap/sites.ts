import { basename } from "node:path";
import { failureText } from "../../debugger/failure.ts";
import type { Binding, BreakpointSite, Location } from "../../debugger/model.ts";
import { hex } from "../../debugger/numbers.ts";
import type { TargetListener } from "../../debugger/target.ts";
import { matchesWildcard } from "../../debugger/wildcard.ts";
import type { SourceLocator } from "../../symbols/source-locator.ts";
import type { Adapter, Parts } from "./adapter.ts";
import { AdapterError } from "./connection.ts";
import type { P, Stopped } from "./protocol.ts";

/** The protocol sets breakpoints a whole list at a time: one for each file, and one for each other kind. */
type ListName = `file ${string}` | "function" | "address" | "data";

/** One of the adapter's breakpoints. Sites that ask for the same share it. */
interface Plant {
  list: ListName;
  key: string;
  ids: Set<number>;
  answer?: P.Breakpoint;
}

const unbound = (why: string): Binding => ({ bound: false, why });

/** The session's breakpoint sites, and the adapter's breakpoints that stand for them. */
export class Sites {
  readonly #parts: Parts;
  readonly #adapter: Adapter;
  readonly #listener: TargetListener;
  readonly #locator: SourceLocator;
  readonly #exceptions = new Map<number, string | undefined>();
  #plants: Plant[] = [];

  constructor(parts: Parts, adapter: Adapter, listener: TargetListener, locator: SourceLocator) {
    this.#parts = parts;
    this.#adapter = adapter;
    this.#listener = listener;
    this.#locator = locator;
    parts.connection.on("breakpoint", ({ reason, breakpoint }) => {
      const plant = this.#plants.find(({ answer }) => answer?.id !== undefined && answer.id === breakpoint.id);
      if (!plant || reason === "removed") return;
      plant.answer = { ...plant.answer, ...breakpoint };
      this.#announce(plant);
    });
  }

  get isEmpty(): boolean {
    return this.#plants.length + this.#exceptions.size === 0;
  }

  async set(id: number, site: BreakpointSite): Promise<Binding> {
    if (site.kind === "load") return unbound("this debugger does not stop at module loads");
    if (site.kind === "exception") {
      if (this.#filters(this.#adapter.exceptionFilters.thrown).length === 0)
        return unbound("this debugger stops only at uncaught exceptions");
      this.#exceptions.set(id, site.match);
      await this.sendFilters();
      return { bound: true, where: site.match ?? "every exception" };
    }
    const wanted = site.kind === "code" ? await this.#codePlace(site.location) : await this.#dataPlace(site);
    if (typeof wanted === "string") return unbound(wanted);
    const plant = this.#plants.find(({ list, key }) => list === wanted.list && key === wanted.key) ?? {
      ...wanted,
      ids: new Set<number>(),
    };
    if (plant.ids.add(id).size === 1) {
      this.#plants.push(plant);
      try {
        await this.#send(plant.list);
      } catch (error) {
        this.#plants = this.#plants.filter((other) => other !== plant);
        if (!(error instanceof AdapterError)) throw error;
        return unbound(error.detail ?? error.message);
      }
    }
    return bindingOf(plant);
  }

  async remove(id: number): Promise<void> {
    if (this.#exceptions.delete(id)) return this.sendFilters();
    const plant = this.#plants.find(({ ids }) => ids.delete(id));
    if (!plant || plant.ids.size > 0) return;
    this.#plants = this.#plants.filter((other) => other !== plant);
    await this.#send(plant.list);
  }

  async removeAll(): Promise<void> {
    const lists = new Set(this.#plants.splice(0).map(({ list }) => list));
    for (const list of lists) await this.#send(list);
  }

  /** Lifts every breakpoint for the time of a call into the target, which would be left unfinished at one. */
  async without<T>(work: () => Promise<T>): Promise<T> {
    const lists = [...new Set(this.#plants.map(({ list }) => list))];
    for (const list of lists) await this.#request(list, []);
    const restore = () => Promise.all(lists.map((list) => this.#send(list)));
    const result = await work().catch((error: unknown) => {
      // After a timeout the adapter is still busy, and answers this later or never.
      restore().catch(() => {});
      throw error;
    });
    await restore();
    return result;
  }

  async sendFilters(): Promise<void> {
    const { always, thrown } = this.#adapter.exceptionFilters;
    if (!this.#parts.connection.capabilities.exceptionBreakpointFilters?.length) return;
    const filters = this.#filters(this.#exceptions.size > 0 ? [...always, ...thrown] : always);
    await this.#parts.connection.request("setExceptionBreakpoints", { filters });
  }

  /** Not every adapter says which breakpoint it was, and those that do may name only one of several at a place. */
  async hitBy({ hitBreakpointIds = [], reason }: Stopped, thread: number): Promise<number[]> {
    const [top] = await this.#parts.frames.raw(thread, 1);
    const isHit = ({ list, key, answer }: Plant) => {
      if (
        answer?.id !== undefined &&
        hitBreakpointIds.includes(answer.id) &&
        (list === "data") === (reason === "data breakpoint")
      )
        return true;
      if (hitBreakpointIds.length > 0) return false;
      if (reason === "data breakpoint") return list === "data";
      if (list === "function")
        return reason === "function breakpoint" && key.split(/\W/).at(-1) === top?.name.split(/\W/).at(-1);
      return list === `file ${top?.source?.path}` && (answer?.line ?? Number(key)) === top?.line;
    };
    return this.#plants.filter(isHit).flatMap(({ ids }) => [...ids]);
  }

  /** `names` are what the exception is known by. */
  forException(names: string[]): number[] {
    const accepts = (match: string | undefined) =>
      match === undefined || names.some((name) => matchesWildcard(match, name));
    return [...this.#exceptions].filter(([, match]) => accepts(match)).map(([id]) => id);
  }

  #filters(wanted: string[]): string[] {
    return wanted.filter((name) =>
      this.#parts.connection.capabilities.exceptionBreakpointFilters?.some(({ filter }) => filter === name),
    );
  }

  async #codePlace(location: Location): Promise<Omit<Plant, "ids"> | string> {
    const { capabilities } = this.#parts.connection;
    if (location.kind === "address")
      return capabilities.supportsInstructionBreakpoints
        ? { list: "address", key: hex(location.address) }
        : "this debugger has no address breakpoints";
    if (location.kind === "function")
      return capabilities.supportsFunctionBreakpoints
        ? { list: "function", key: this.#adapter.functionName?.(location.name) ?? location.name }
        : "this debugger has no function breakpoints";
    const found = await this.#locator.locate(location.file, location.line);
    return "why" in found ? found.why : { list: `file ${found.path}`, key: `${location.line}` };
  }

  async #dataPlace({
    expression,
    place,
    access,
    size,
  }: BreakpointSite & { kind: "data" }): Promise<Omit<Plant, "ids"> | string> {
    const { connection, frames } = this.#parts;
    if (!connection.capabilities.supportsDataBreakpoints) return "this debugger has no data breakpoints";
    try {
      const name = /^\s*(?:0x|&)/.test(expression) ? expression : `&(${expression})`;
      const { dataId, description } = await connection.request("dataBreakpointInfo", {
        name,
        frameId: await frames.idOf(place),
        bytes: size,
      });
      const accessType = access === "write" ? "write" : "readWrite";
      return dataId === null ? description : { list: "data", key: JSON.stringify({ dataId, accessType }) };
    } catch (error) {
      return failureText(error);
    }
  }

  async #send(list: ListName): Promise<void> {
    const plants = this.#plants.filter((plant) => plant.list === list);
    const { breakpoints } = await this.#request(
      list,
      plants.map(({ key }) => key),
    );
    for (const [index, plant] of plants.entries()) {
      plant.answer = breakpoints?.[index];
      this.#announce(plant);
    }
  }

  #request(list: ListName, keys: string[]): Promise<{ breakpoints?: P.Breakpoint[] }> {
    const { connection } = this.#parts;
    if (list === "function")
      return connection.request("setFunctionBreakpoints", { breakpoints: keys.map((name) => ({ name })) });
    if (list === "data")
      return connection.request("setDataBreakpoints", { breakpoints: keys.map((key) => JSON.parse(key)) });
    if (list === "address")
      return connection.request("setInstructionBreakpoints", {
        breakpoints: keys.map((instructionReference) => ({ instructionReference })),
      });
    const source = { path: list.slice("file ".length) };
    return connection.request("setBreakpoints", { source, breakpoints: keys.map((key) => ({ line: Number(key) })) });
  }

  #announce(plant: Plant): void {
    for (const id of plant.ids) this.#listener.bindingChanged(id, bindingOf(plant));
  }
}

function bindingOf({ list, key, answer }: Plant): Binding {
  if (!answer?.verified) return unbound(answer?.message?.trim() || "no loaded code matches it yet");
  const path = answer.source?.path ?? (list.startsWith("file ") ? list.slice("file ".length) : undefined);
  const position = path && `${basename(path)}:${answer.line ?? key}`;
  const name = list === "data" ? JSON.parse(key).dataId : !list.startsWith("file ") && key;
  return { bound: true, where: [name, position].filter(Boolean).join(" ") };
}

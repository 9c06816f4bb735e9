// Breakpoints that depend on where a module is loaded. The protocol has no form for them, so they wait here until it is.
import { addressAtOffset, isModuleNamed } from "../../../target/locations.ts";
import type { Location } from "../../../target/model.ts";
import type { Target } from "../../../target/target.ts";
import type { Frames } from "./frames.ts";

type InModule = Exclude<Location, { kind: "line" }>;
/** A location that the protocol has a form for. */
export type PlainLocation = Exclude<Location, { kind: "offset" }>;

export interface ModuleHooks {
  /** Stops, with the reason `ignore`, whenever a module loads. An adapter that has this tells modules apart. */
  stopAtLoads?(on: boolean): Promise<unknown>;
}

export class ModuleBreakpoints {
  readonly #waiting = new Map<number, Location>();
  /** By site, the module in which its function was asked for. */
  readonly #modules = new Map<number, string>();
  #stopsAtLoads = false;

  constructor(
    private readonly frames: Frames,
    private readonly hooks: ModuleHooks,
    private readonly target: () => Target,
  ) {}

  get waiting(): [id: number, location: Location][] {
    return [...this.#waiting];
  }

  /** What to give the adapter, or why the site has to wait. */
  async place(id: number, location: Location): Promise<PlainLocation | string> {
    if (location.kind === "line" || (location.kind === "function" && !location.module)) return location;
    if (location.kind !== "offset" && !this.hooks.stopAtLoads) return location;
    const found = await this.#addressOf(location);
    await this.awaitLoads(id, typeof found === "string" ? location : undefined);
    if (typeof found === "string") return found;
    if (location.kind !== "function") return { kind: "address", address: found };
    // By its name, a function stops after its prologue, where the arguments can be read.
    if (location.module) this.#modules.set(id, location.module);
    return location;
  }

  async remove(id: number): Promise<void> {
    this.#modules.delete(id);
    await this.awaitLoads(id, undefined);
  }

  /** Has the site tried again at each load, or with no location, no longer. */
  async awaitLoads(id: number, location: Location | undefined): Promise<void> {
    if (location) this.#waiting.set(id, location);
    else this.#waiting.delete(id);
    await this.#followLoads();
  }

  /** A function's breakpoint is in every module that has the name. This leaves out the sites that meant another. */
  async meantHere(ids: number[], thread: number): Promise<number[]> {
    if (!ids.some((id) => this.#modules.has(id))) return ids;
    const here = (await this.frames.stack(thread, 1)).frames[0]?.module;
    return here === undefined ? ids : ids.filter((id) => isModuleNamed(here, this.#modules.get(id) ?? here));
  }

  /** Or why it has none yet. */
  async #addressOf(location: InModule): Promise<bigint | string> {
    const target = this.target();
    const { memory } = target.capabilities;
    const entryOf = async (name: string, module?: string) => memory?.locate({ kind: "function", name, module });
    if (location.kind === "function")
      return (await entryOf(location.name, location.module)) ?? "no such module with this function has loaded yet";
    const found =
      location.kind === "address"
        ? location.address
        : await addressAtOffset(location, (await target.modules?.()) ?? [], entryOf);
    if (typeof found === "string") return found;
    // Debuggers accept any address, and gdb then refuses to resume.
    const bytes = await memory?.read(found, 1, {}).catch(() => undefined);
    return bytes ? found : "nothing is mapped at this address yet";
  }

  async #followLoads(): Promise<void> {
    const wanted = this.#waiting.size > 0;
    if (wanted === this.#stopsAtLoads) return;
    this.#stopsAtLoads = wanted;
    await this.hooks.stopAtLoads?.(wanted);
  }
}

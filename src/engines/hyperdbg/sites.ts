// The session's breakpoints on the debuggee, which takes one for each address.
import type { Binding, BreakpointSite } from "../../debugger/model.ts";
import { hex } from "../../debugger/numbers.ts";
import { RingsideError } from "../../errors.ts";
import type { Expressions } from "./expressions.ts";
import type { Link } from "./link.ts";
import { PRINTS, parseBreakpoints } from "./text.ts";

export class Sites {
  readonly #link: Link;
  readonly #expressions: Expressions;
  readonly #addresses = new Map<number, bigint>();

  constructor(link: Link, expressions: Expressions) {
    this.#link = link;
    this.#expressions = expressions;
  }

  at(address: bigint): number[] {
    return [...this.#addresses].filter(([, other]) => other === address).map(([id]) => id);
  }

  async set(id: number, site: BreakpointSite): Promise<Binding> {
    if (site.kind !== "code" || site.location.kind === "line")
      throw new RingsideError("UNSUPPORTED", "HyperDbg's breakpoints are at a module!symbol or an address.", {
        next: "For memory accesses and exceptions, use debug_hook.",
      });
    const { location } = site;
    const name = location.kind === "address" ? hex(location.address) : `${location.module ?? "nt"}!${location.name}`;
    if (!/^(?:0x[\da-f]+|\w+!\w+(?:\+\w+)?)$/i.test(name))
      throw new RingsideError("INVALID_ARGUMENT", `${name} is not a module!symbol.`);
    const address = location.kind === "address" ? location.address : await this.#resolve(name);
    if (address === undefined) return { bound: false, why: "there is no such symbol" };
    if (!(await this.listed(address))) {
      // The export returns TRUE even when the debuggee refuses.
      const { failure } = await this.#link.value("setBreakpoint", { address });
      if (!(await this.listed(address))) return { bound: false, why: failure ?? "the debuggee refused it" };
    }
    this.#addresses.set(id, address);
    return { bound: true, where: location.kind === "address" ? name : `${name} ${hex(address)}` };
  }

  async remove(id: number): Promise<void> {
    const address = this.#addresses.get(id);
    const listed = address !== undefined && this.at(address).length === 1 && (await this.listed(address));
    if (listed) {
      const { failure } = await this.#link.query(`bc ${hex(listed.id)}`, PRINTS.nothing);
      if (failure) throw new RingsideError("ENGINE_FAILED", "The breakpoint was not removed.", { detail: failure });
    }
    this.#addresses.delete(id);
  }

  #resolve(name: string): Promise<bigint | undefined> {
    return this.#expressions.value(name).catch((error: unknown) => {
      if (error instanceof RingsideError && error.code === "EVALUATION_FAILED") return undefined;
      throw error;
    });
  }

  async listed(address: bigint) {
    const { lines } = await this.#link.query("bl", PRINTS.breakpoints);
    return parseBreakpoints(lines).find((listed) => listed.address === address);
  }
}

// NatVis, which only the engine's `dx` applies.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Debuggee } from "../debuggee.ts";
import { type Link, orElse } from "../link.ts";
import { Turns } from "../turns.ts";
import { objectAt, RAW_VIEW, rowsIn, textIn } from "./dx.ts";
import type { Value } from "./reader.ts";

/** A visualiser is a program, and may never end. */
const PATIENCE_MS = 2000;
const MAX_OUTPUT_CHARACTERS = 200_000;

const loadedInto = new WeakMap<Link["host"], Promise<void>>();

/** An embedded engine loads the NatVis in a PDB by itself, but not the files beside it. */
async function loadFiles(link: Link): Promise<void> {
  const folder = join(link.location.folder, "Visualizers");
  for (const name of (await readdir(folder).catch(() => [])).sort()) {
    const path = link.runtime.toWindows(join(folder, name));
    if (/^[^;"\p{Cc}]+\.natvis$/iu.test(path))
      await link.call("consult", { command: `.nvload "${path}"`, limit: MAX_OUTPUT_CHARACTERS }).catch(orElse(""));
  }
}

export class Visualisers {
  readonly #debuggee: Debuggee;
  /** By module, since loading its symbols may bring the first visualiser. */
  readonly #anyLoaded = new Map<bigint, Promise<boolean>>();
  readonly #applies = new Map<string, Promise<boolean>>();
  #generation = 0;
  readonly #turns = new Turns();

  constructor(debuggee: Debuggee) {
    this.#debuggee = debuggee;
  }

  /** The value as `dx` names it, if it has a visualiser. */
  async expressionOf({ type, at, raw }: Value): Promise<string | undefined> {
    if (raw || type.kind !== "struct" || typeof at !== "bigint") return undefined;
    const { modules, space } = this.#debuggee;
    if (this.#generation !== modules.generation) {
      this.#anyLoaded.clear();
      this.#applies.clear();
      this.#generation = modules.generation;
    }
    if (!(await remember(this.#anyLoaded, type.module, () => this.#hasAny()))) return undefined;
    const alias = modules.at(space.fromEngine(type.module))?.alias ?? "";
    const expression = objectAt(alias, type.name, space.toEngine(at));
    if (!expression || (await space.read(at, 1)).length === 0) return undefined;
    const applies = await remember(this.#applies, `${type.module} ${type.name}`, () => this.#probe(expression));
    return applies ? expression : undefined;
  }

  async displayString(value: Value): Promise<string | undefined> {
    const expression = await this.expressionOf(value);
    if (!expression || value.type.kind !== "struct") return undefined;
    const output = await this.dx(`-r0 ${expression},d`);
    // Otherwise every step would wait for it again.
    if (output === undefined) this.#applies.set(`${value.type.module} ${value.type.name}`, Promise.resolve(false));
    return output && textIn(output);
  }

  /** Undefined if it had to be interrupted. One runs at a time, so that none is timed while it waits for another. */
  dx(args: string, isWanted = () => true): Promise<string | undefined> {
    return this.#turns.take(async () => {
      if (!isWanted()) return undefined;
      const signal = AbortSignal.timeout(PATIENCE_MS);
      const request = { command: `dx ${args}`, limit: MAX_OUTPUT_CHARACTERS };
      const printed = await this.#debuggee.link.call("consult", request, signal).catch(orElse(""));
      return signal.aborted ? undefined : printed;
    });
  }

  async #hasAny(): Promise<boolean> {
    const { link } = this.#debuggee;
    await remember(loadedInto, link.host, () => loadFiles(link));
    const list = await link.call("consult", { command: ".nvlist", limit: MAX_OUTPUT_CHARACTERS }).catch(orElse(""));
    return /\.natvis|embedded NatVis/i.test(list);
  }

  async #probe(expression: string): Promise<boolean> {
    const own = await this.dx(`-r0 ${expression},d`);
    if (own === undefined) return false;
    if (textIn(own) !== undefined) return true;
    return rowsIn((await this.dx(`-r1 ${expression},[1]d`)) ?? "").some(({ name }) => name === RAW_VIEW);
  }
}

function remember<Key, Known>(
  known: { get(key: Key): Known | undefined; set(key: Key, value: Known): unknown },
  key: Key,
  find: () => Known,
): Known {
  const value = known.get(key) ?? find();
  known.set(key, value);
  return value;
}

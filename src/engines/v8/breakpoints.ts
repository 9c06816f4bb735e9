import { basename, isAbsolute } from "node:path";
import { Mutex } from "../../base/async.ts";
import { orElse } from "../../base/errors.ts";
import { Logger } from "../../base/log.ts";
import { matchesWildcard } from "../../base/strings.ts";
import type { Breakpoints, HitFilter, HitFilters } from "../../target/capabilities.ts";
import { functionName } from "../../target/locations.ts";
import type { Binding, BreakpointSite, Location } from "../../target/model.ts";
import type { TargetListener } from "../../target/target.ts";
import { BreakpointManager, type PhysicalBreakpoint, unbound } from "../common/breakpoint-manager.ts";
import type { Channel } from "./channel.ts";
import { isInPackage, isMeant, realFile, urlPattern } from "./file-names.ts";
import { Filters } from "./filters/filters.ts";
import { PACKAGES_SYMBOL } from "./node/names.ts";
import type { P } from "./protocol.ts";
import { asOwn, isLibrary, type Script, type Scripts } from "./scripts.ts";
import { type Generated, isShare } from "./source-map.ts";
import { isCalled } from "./syntax.ts";

type Line = Location & { kind: "line" };

interface Native {
  set: Promise<{ breakpointId: string; locations: P.Debugger.Location[] } | undefined>;
  breakpointId?: string;
  /** Set by a pattern on the script's URL, and so blind to source maps. */
  byUrl: boolean;
  send(condition?: string): Native["set"];
  /** The filter that was last looked into. `passes` is as `conditionFor` gives it. */
  filtered?: { texts: string; passes: boolean | undefined };
}

/** A launch holds a package's CommonJS modules before they run only once it is asked to. */
const HOLD_PACKAGES = `globalThis.process?.[Symbol.for("${PACKAGES_SYMBOL}")]?.()`;

function mayNamePackage(site: BreakpointSite): boolean {
  if (site.kind === "load") return site.match?.includes("/") === true;
  if (site.kind !== "code") return false;
  const { location } = site;
  return location.kind === "function"
    ? location.module !== undefined
    : location.kind === "line" && isLibrary(`/${location.file}`);
}

export class V8Breakpoints extends BreakpointManager<Native> implements Breakpoints {
  readonly #bindings = new Map<number, Binding>();
  /** For a site that names a file on this machine: that file, with links followed. */
  readonly #realFiles = new Map<number, string>();
  #seesAllExceptions = false;
  readonly #binding = new Mutex();
  readonly inProgram: Filters;
  readonly filters: HitFilters = {
    set: (id, filter) => this.#setFilter(id, filter),
    clear: () => this.inProgram.clear(),
  };
  #lastHit: { physical: Native | undefined; frame: P.Debugger.CallFrame | undefined } | undefined;

  constructor(
    private readonly channel: Channel,
    private readonly scripts: Scripts,
    private readonly listener: TargetListener,
  ) {
    super();
    this.inProgram = new Filters(channel, listener);
    scripts.onScript = (script) => {
      const bindAll = () => Promise.allSettled([...this.sites.keys()].map((id) => this.#bindIn(id, script)));
      if (this.sites.size > 0) void this.#binding.run(bindAll);
    };
    // After a navigation a page may be in another process, where the same script ids mean other scripts.
    channel.on("Runtime.executionContextsCleared", () => {
      for (const { breakpointId } of this.drop(({ byUrl }) => !byUrl))
        if (breakpointId) channel.post("Debugger.removeBreakpoint", { breakpointId });
    });
    channel.on("Debugger.breakpointResolved", ({ breakpointId, location }) => {
      for (const id of this.#withId(breakpointId)?.ids ?? [])
        this.#resolved(id, location, true).catch(new Logger("v8").ignored("Binding a breakpoint"));
    });
  }

  /** Resolves when every script that has loaded has its breakpoints. */
  async settled(): Promise<void> {
    await this.#binding.idle();
  }

  async set(id: number, site: BreakpointSite): Promise<Binding> {
    await this.inProgram.clear();
    if (site.kind === "data") return unbound("V8 has no data breakpoints");
    this.sites.set(id, site);
    if (site.kind === "exception") await this.sendExceptions();
    if (mayNamePackage(site)) this.channel.post("Runtime.evaluate", { expression: asOwn(HOLD_PACKAGES), silent: true });
    if (site.kind !== "code")
      return { bound: true, where: site.match ?? `every ${site.kind === "load" ? "script" : "exception"}` };
    const { location } = site;
    if (location.kind === "address" || location.kind === "offset") return unbound("JavaScript has no addresses");
    if (location.kind === "line") {
      const real = await realFile(location.file, this.scripts.origin);
      if (real) this.#realFiles.set(id, real);
      const urlRegex = [...new Set([location.file, real ?? location.file].map(urlPattern))].join("|");
      const place = { urlRegex, lineNumber: location.line - 1 };
      await this.#setPhysical(id, JSON.stringify(place), true, (condition) =>
        this.channel.send("Debugger.setBreakpointByUrl", { ...place, condition }),
      );
    }
    await Promise.all(this.scripts.all.map((script) => this.#bindIn(id, script)));
    return this.#bindings.get(id) ?? unbound(this.#whyWaiting(id, location));
  }

  #whyWaiting(id: number, location: Location): string {
    if (location.kind !== "line")
      return "no loaded script has a function of this name yet; in a package, give PACKAGE!NAME";
    if (this.#realFiles.has(id)) return "no loaded script is this file, or has a source map that names it, yet";
    return isAbsolute(location.file) && !location.file.includes("*") && !isShare(location.file)
      ? "there is no such file, and no loaded source map names it"
      : "no loaded script or source map has a file of this name yet";
  }

  async remove(id: number): Promise<void> {
    const site = this.sites.get(id);
    const unused = this.release(id);
    await this.inProgram.clear();
    this.#bindings.delete(id);
    this.#realFiles.delete(id);
    if (site?.kind === "exception") await this.sendExceptions();
    for (const physical of unused) {
      const breakpointId = (await physical.set)?.breakpointId;
      if (breakpointId) await this.channel.send("Debugger.removeBreakpoint", { breakpointId }).catch(orElse(undefined));
    }
  }

  /** V8 drops the breakpoints of code that is edited. */
  async setAgain(): Promise<void> {
    await this.settled();
    const sites = [...this.sites].filter(([, { kind }]) => kind === "code");
    await Promise.all(sites.map(([id]) => this.remove(id)));
    for (const [id, site] of sites) this.listener.bindingChanged(id, await this.set(id, site));
  }

  /** Has V8 pause at every exception, though no breakpoint asks for that. */
  async seeAllExceptions(wanted: boolean): Promise<void> {
    if (this.#seesAllExceptions === wanted) return;
    this.#seesAllExceptions = wanted;
    await this.sendExceptions();
  }

  async sendExceptions(): Promise<void> {
    const all = [...this.sites.values()].some((site) => site.kind === "exception" && site.match !== "uncaught");
    await this.channel.send("Debugger.setPauseOnExceptions", {
      state: all || this.#seesAllExceptions ? "all" : "uncaught",
    });
  }

  async #setFilter(site: number, filter: HitFilter): Promise<boolean> {
    const { physical, frame } = this.#lastHit ?? {};
    const script = frame && this.scripts.get(frame.location.scriptId);
    if (!physical?.breakpointId || !frame || !script) return false;
    const texts = JSON.stringify([site, filter.expressions, filter.haltWhen]);
    if (physical.filtered?.texts !== texts) {
      const { passes, condition } = (await this.inProgram.conditionFor(site, filter, frame)) ?? {};
      physical.filtered = { texts, passes };
      await this.channel.send("Debugger.removeBreakpoint", { breakpointId: physical.breakpointId });
      physical.set = physical.send(condition).catch(orElse(undefined));
      physical.breakpointId = (await physical.set)?.breakpointId;
    }
    const { passes } = physical.filtered;
    if (passes === undefined) return false;
    await this.inProgram.arm(site, { ...filter, passes: passes ? filter.passes : 0 }, script.context);
    return true;
  }

  async hitBy(breakpointIds: string[], frame: P.Debugger.CallFrame | undefined): Promise<number[]> {
    const script = frame && this.scripts.get(frame.location.scriptId);
    this.#lastHit = { frame, physical: breakpointIds.length === 1 ? this.#withId(breakpointIds[0] ?? "") : undefined };
    const hit = new Set<number>();
    for (const physical of breakpointIds.map((one) => this.#withId(one)))
      for (const id of physical?.ids ?? [])
        if (!physical?.byUrl || (script && (await this.#runsAsWritten(id, script)))) hit.add(id);
    return [...hit].sort((a, b) => a - b);
  }

  forException(names: string[], uncaught: boolean): number[] {
    return this.sitesFor(
      "exception",
      (match) => match === (uncaught ? "uncaught" : "caught") || names.some((name) => matchesWildcard(match, name)),
    );
  }

  async forLoad(script: Script): Promise<number[]> {
    if (this.sitesFor("load", () => true).length === 0) return [];
    const files = [script.file, script.url, ...((await script.map())?.files ?? [])];
    return this.sitesFor("load", (match) => files.some((file) => isMeant(match, file))).filter(
      (id) => !isLibrary(script.file) || this.#hasMatch(id),
    );
  }

  #hasMatch(id: number): boolean {
    const site = this.sites.get(id);
    return site?.kind === "load" && site.match !== undefined;
  }

  #withId(breakpointId: string): PhysicalBreakpoint<Native> | undefined {
    return this.physical.find((physical) => physical.breakpointId === breakpointId);
  }

  #locationOf(id: number): Location | undefined {
    const site = this.sites.get(id);
    return site?.kind === "code" ? site.location : undefined;
  }

  #names(id: number, file: string): boolean {
    return file === this.#realFiles.get(id) || isMeant((this.#locationOf(id) as Line | undefined)?.file ?? "", file);
  }

  /** A loader may run compiled code under its source's own URL, where the lines differ. */
  async #runsAsWritten(id: number, script: Script): Promise<boolean> {
    if (!this.#names(id, script.file) && !this.#names(id, script.url)) return false;
    return !(await script.lacksMap()) && (await this.#sourcesIn(id, script)).length === 0;
  }

  /** The sources of a script's map that a site names. */
  async #sourcesIn(id: number, script: Script): Promise<string[]> {
    const files = (await script.map())?.files ?? [];
    return files.filter((file) => this.#names(id, file) || (file === script.file && this.#names(id, script.url)));
  }

  /** Also says why, where the script holds the file but not the line. */
  async #linePlaces(id: number, script: Script, { line }: Line): Promise<Generated[]> {
    const map = await script.map();
    const sources = await this.#sourcesIn(id, script);
    const places = (await Promise.all(sources.map((file) => script.placeOf({ file, line })))).flatMap((at) => at ?? []);
    const [source] = sources;
    if (places.length > 0 || this.#bindings.get(id)?.bound) return places;
    if (this.#names(id, script.file) && (await script.lacksMap()))
      this.#explain(id, "the file was compiled with no source map; turn on sourceMap, or give a function's name");
    if (source === undefined && !(await this.#runsAsWritten(id, script))) return places;
    // The rest of the file lies outside such a script.
    if (source === undefined && script.isEmbedded) return places;
    const text = source === undefined ? await script.text() : map?.content(source);
    const last = text?.replace(/\n$/, "").split("\n").length;
    if (last && line > last) this.#explain(id, `the line is beyond the end of the file, which has ${last}`);
    else if (source !== undefined) this.#explain(id, "the source map has no code at or after this line");
    return places;
  }

  #explain(id: number, why: string): void {
    if (!this.sites.has(id) || this.#bindings.get(id)?.bound) return;
    this.#bindings.set(id, unbound(why));
    this.listener.bindingChanged(id, unbound(why));
  }

  async #bindIn(id: number, script: Script): Promise<void> {
    const location = this.#locationOf(id);
    if (location?.kind !== "line" && location?.kind !== "function") return;
    const file = location.kind === "line" ? location.file : location.module;
    if (isLibrary(script.file) && !file?.includes("node_modules") && !isInPackage(file ?? "", script.file)) return;
    const places =
      location.kind === "line"
        ? await this.#linePlaces(id, script, location)
        : await functionPlaces(script, functionName(location.name, "."), file);
    for (const place of places) {
      const at = { scriptId: script.id, ...place };
      await this.#setPhysical(id, JSON.stringify(at), false, async (condition) => {
        const { breakpointId, actualLocation } = await this.channel.send("Debugger.setBreakpoint", {
          location: at,
          condition,
        });
        return { breakpointId, locations: [actualLocation] };
      });
    }
  }

  async #setPhysical(id: number, key: string, byUrl: boolean, send: Native["send"]): Promise<void> {
    if (!this.sites.has(id)) return;
    const physical = this.acquire(id, key, () => ({ byUrl, send, set: send().catch(orElse(undefined)) }));
    const { breakpointId, locations = [] } = (await physical.set) ?? {};
    physical.breakpointId = breakpointId;
    for (const location of locations) await this.#resolved(id, location, byUrl);
  }

  async #resolved(id: number, location: P.Debugger.Location, byUrl: boolean): Promise<void> {
    const script = this.scripts.get(location.scriptId);
    const wanted = this.#locationOf(id);
    if (!script || !wanted || (byUrl && wanted.kind === "line" && !(await this.#runsAsWritten(id, script)))) return;
    const { file, line } = (byUrl ? undefined : await script.position(location)) ?? {
      file: script.file,
      line: location.lineNumber + 1,
    };
    const isStale = wanted.kind === "line" && !byUrl && (await script.caveat(file));
    const binding = {
      bound: true,
      where: `${wanted.kind === "function" ? `${wanted.name} ` : ""}${basename(file)}:${line}${isStale ? " of an older version" : ""}`,
    } as const;
    this.#bindings.set(id, binding);
    this.listener.bindingChanged(id, binding);
  }
}

async function functionPlaces(script: Script, name: string, file: string | undefined): Promise<Generated[]> {
  const places: Generated[] = [];
  const mayHave = (await script.map())?.hasNames || (await script.text()).includes(name.split(".").at(-1) ?? "");
  for (const { entry: place } of mayHave ? (await script.functions()).filter((one) => isCalled(one, name)) : []) {
    const source = await script.position(place);
    if (source && (isMeant(file ?? "*", source.file) || isInPackage(file ?? "", source.file))) places.push(place);
  }
  return places;
}

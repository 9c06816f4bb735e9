import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import type { SourcePosition } from "../../debugger/model.ts";
import { type Channel, orElse } from "./channel.ts";
import { encloses, functionsIn, type ScriptFunction } from "./functions.ts";
import { PRELOAD_NAME } from "./node/names.ts";
import type { P } from "./protocol.ts";
import { type Generated, type Origin, pathOf, SourceMap } from "./source-map.ts";

const MAX_STRETCHES = 8;
const LIBRARY = /[\\/]node_modules[\\/]|\/@(?:vite|react-refresh)\b/;

export function isLibrary(file: string): boolean {
  return LIBRARY.test(file);
}

/** The runtime's own code, and ours within it. */
export function isInternal(url: string): boolean {
  return url.startsWith("node:") || url.endsWith(PRELOAD_NAME);
}

export class Script {
  readonly id: string;
  readonly url: string;
  /** Its local path, or else its URL. */
  readonly file: string;
  readonly startLine: number;
  readonly isModule: boolean;
  readonly #channel: Channel;
  readonly #loadMap: (() => Promise<SourceMap | undefined>) | undefined;
  #map: Promise<SourceMap | undefined> | undefined;
  #text: Promise<string> | undefined;
  #functions: Promise<ScriptFunction[]> | undefined;

  constructor(
    channel: Channel,
    { scriptId, url, sourceMapURL, startLine, isModule }: P.Debugger.ScriptParsedEvent,
    origin: Origin,
  ) {
    this.#channel = channel;
    this.id = scriptId;
    this.url = url;
    this.isModule = isModule ?? false;
    this.startLine = startLine;
    this.file = pathOf(url, origin);
    const base = isAbsolute(url) ? pathToFileURL(url).href : url;
    this.#loadMap = sourceMapURL ? () => SourceMap.load(sourceMapURL, base, origin) : undefined;
  }

  get namesMap(): boolean {
    return this.#loadMap !== undefined;
  }

  async map(): Promise<SourceMap | undefined> {
    this.#map ??= this.#loadMap?.();
    return this.#map;
  }

  text(): Promise<string> {
    this.#text ??= this.#channel
      .send("Debugger.getScriptSource", { scriptId: this.id })
      .then(({ scriptSource }) => scriptSource, orElse(""));
    return this.#text;
  }

  /** It has been edited in place. */
  forgetText(): void {
    this.#text = undefined;
    this.#functions = undefined;
  }

  functions(): Promise<ScriptFunction[]> {
    this.#functions ??= Promise.all([this.text(), this.map()]).then(([text, map]) =>
      functionsIn(text, this.startLine, map),
    );
    return this.#functions;
  }

  /** What the source calls the function that runs here, which V8 calls `name`. */
  async functionName(name: string, { lineNumber, columnNumber = 0 }: P.Debugger.Location): Promise<string> {
    if (!name || isLibrary(this.file) || !(await this.map())?.hasNames) return name;
    const around = (await this.functions()).filter((one) => encloses(one, { lineNumber, columnNumber }));
    return around.flatMap(({ names }) => names).find(({ generated }) => generated === name)?.original ?? name;
  }

  /** Where a source's line begins to run. A bundler may hoist its declarations, which run nothing, ahead of that. */
  async placeOf(position: SourcePosition): Promise<Generated | undefined> {
    const stretches = (await this.map())?.generated(position) ?? [];
    const scriptId = this.id;
    for (const { start, end } of stretches.length > 1 ? stretches.slice(0, MAX_STRETCHES) : []) {
      const range = { start: { scriptId, ...start }, end: { scriptId, ...end } };
      const found = await this.#channel.send("Debugger.getPossibleBreakpoints", range).catch(orElse(undefined));
      if (found?.locations.length) return start;
    }
    return stretches[0]?.start;
  }

  /** Undefined for code that a compiler added, which has no place in the source. */
  async position({
    lineNumber,
    columnNumber = 0,
  }: Omit<P.Debugger.Location, "scriptId">): Promise<SourcePosition | undefined> {
    const map = await this.map();
    return map ? map.original({ lineNumber, columnNumber }) : { file: this.file, line: lineNumber + 1 };
  }
}

/** The scripts that have a name. Evaluations make nameless ones without end. */
export class Scripts {
  onScript: (script: Script) => void = () => {};
  readonly origin: Origin;
  readonly #scripts = new Map<string, Script>();

  constructor(channel: Channel, origin: Origin) {
    this.origin = origin;
    channel.on("Debugger.scriptParsed", (parsed) => {
      if (!parsed.url) return;
      const script = new Script(channel, parsed, origin);
      this.#scripts.set(script.id, script);
      if (!isInternal(script.url)) this.onScript(script);
    });
    channel.on("Runtime.executionContextsCleared", () => this.#scripts.clear());
  }

  get(id: string): Script | undefined {
    return this.#scripts.get(id);
  }

  /** Those that are not the runtime's own, oldest first. */
  get all(): Script[] {
    return [...this.#scripts.values()].filter(({ url }) => !isInternal(url));
  }

  /** The text that was loaded, or that a map carries, for a file that stacks name. */
  async textOf(file: string): Promise<string | undefined> {
    const candidates = this.all.reverse().filter((script) => isLibrary(file) || !isLibrary(script.file));
    for (const script of candidates) {
      const map = await script.map();
      if (map?.files.includes(file)) return map.content(file);
      // Node blanks out types and keeps the lines, so the file reads better than what was loaded.
      if (script.file === file && isAbsolute(file) && /\.[cm]?ts$/.test(file)) return undefined;
      if (script.file === file || script.url === file) return script.text();
    }
    return undefined;
  }
}

import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import type { AnyNode, Program } from "acorn";
import { orElse } from "../../base/errors.ts";
import type { SourcePosition } from "../../target/model.ts";
import type { Channel } from "./channel.ts";
import { COMPILED, NEEDS_COMPILING, NO_MAP, staleness, textOnDisk, UNUSED_MAP } from "./mismatch.ts";
import { PRELOAD_NAME } from "./node/names.ts";
import type { P } from "./protocol.ts";
import { type Generated, type Origin, pathOf, SourceMap } from "./source-map.ts";
import {
  encloses,
  firstActiveStatement,
  functionsIn,
  type Member,
  membersIn,
  nodesAround,
  parseScript,
  type ScriptFunction,
  type TextPlace,
} from "./syntax.ts";

const MAX_STRETCHES = 8;
const MAX_PARSED = 8 * 2 ** 20;
/** The limit where nobody asked for the parse, which holds the program up. */
const MAX_PARSED_AT_PAUSE = 2 * 2 ** 20;
/** A script can claim to start at any line. */
const MAX_PAGE_LINES = 1_000_000;
const LIBRARY = /[\\/]node_modules[\\/]|\/@(?:vite|react-refresh)\b/;

export function isLibrary(file: string): boolean {
  return LIBRARY.test(file);
}

/**
 * Names the code that we have V8 compile. It keeps a breakpoint for each script that is held before it runs, and slows
 * with their number, so scripts of this name are passed over.
 */
export const OWN_URL = "ringside:evaluation";
export const asOwn = (code: string) => `${code}\n//# sourceURL=${OWN_URL}`;

/** The runtime's own code, and ours within it. */
export function isInternal(url: string): boolean {
  return url.startsWith("node:") || url === OWN_URL || url.endsWith(PRELOAD_NAME);
}

type TextLocation = Omit<P.Debugger.Location, "scriptId">;

export class Script {
  readonly id: string;
  readonly url: string;
  /** Its local path, or else its URL. */
  readonly file: string;
  /** Where V8 puts the start of its text, such as just after a page's `<script>`. */
  readonly start: Generated;
  readonly end: Generated;
  readonly isModule: boolean;
  readonly context: number;
  /** Its file is a source, but its text is what a loader has made of that. Node's own removal of types keeps the lines. */
  readonly #isCompiled: boolean;
  readonly #staleness = new Map<string, Promise<string | undefined>>();
  readonly #loadMap: (() => Promise<SourceMap | Error | undefined>) | undefined;
  #map: Promise<SourceMap | Error | undefined> | undefined;
  #text: Promise<string> | undefined;
  #functions: Promise<ScriptFunction[]> | undefined;
  /** Held weakly, as a tree is many times the size of its text. Null where the text cannot be parsed. */
  #tree: WeakRef<Program> | null | undefined;

  constructor(
    private readonly channel: Channel,
    {
      scriptId,
      url,
      sourceMapURL,
      startLine,
      startColumn,
      endLine,
      endColumn,
      hasSourceURL,
      isModule,
      executionContextId,
    }: P.Debugger.ScriptParsedEvent,
    origin: Origin,
  ) {
    this.id = scriptId;
    this.url = url;
    this.context = executionContextId;
    this.isModule = isModule ?? false;
    // One that names itself is a file of its own.
    this.start = hasSourceURL
      ? { lineNumber: 0, columnNumber: 0 }
      : { lineNumber: startLine, columnNumber: startColumn };
    this.end = { lineNumber: endLine, columnNumber: endColumn };
    this.file = pathOf(url, origin);
    const base = isAbsolute(url) ? pathToFileURL(url).href : url;
    this.#isCompiled = isAbsolute(this.file) && NEEDS_COMPILING.test(this.file) && !hasSourceURL;
    const load = async (reference: string) => {
      const map = await SourceMap.load(reference, base, origin);
      return map instanceof SourceMap && map.outruns(endLine + 1)
        ? new Error("its source map is another script's")
        : map;
    };
    this.#loadMap = sourceMapURL ? () => load(sourceMapURL) : undefined;
  }

  /** Its text is only a part of its file. */
  get isEmbedded(): boolean {
    return this.start.lineNumber > 0 || this.start.columnNumber > 0;
  }

  async map(): Promise<SourceMap | undefined> {
    this.#map ??= this.#loadMap?.();
    const loaded = await this.#map;
    return loaded instanceof SourceMap ? loaded : undefined;
  }

  /** Why the map that it names is not used. */
  async mapProblem(): Promise<string | undefined> {
    if (!this.#loadMap || (await this.map())) return undefined;
    const loaded = await this.#map;
    return loaded instanceof Error ? loaded.message : "its source map could not be read";
  }

  /** Whether its lines pass for those of its file, and are not. */
  async lacksMap(): Promise<boolean> {
    return this.#isCompiled && !(await this.map());
  }

  /** Of a source of its map. */
  async sourceText(source: string): Promise<string | undefined> {
    return (await this.map())?.content(source) ?? textOnDisk(source);
  }

  /** Why a position in this source may mislead. */
  async caveat(source: string): Promise<string | undefined> {
    if (isLibrary(this.file) || isLibrary(source)) return undefined;
    const map = await this.map();
    if (!map) return this.#loadMap ? UNUSED_MAP : this.#isCompiled ? NO_MAP : undefined;
    const known = this.#staleness.get(source) ?? staleness(source, this.file, map);
    this.#staleness.set(source, known);
    return known;
  }

  text(): Promise<string> {
    this.#text ??= this.channel
      .send("Debugger.getScriptSource", { scriptId: this.id })
      .then(({ scriptSource }) => scriptSource, orElse(""));
    return this.#text;
  }

  async textBetween(start: TextLocation, end: TextLocation): Promise<string> {
    const [from, to] = [this.#inText(start), this.#inText(end)];
    const lines = (await this.text()).split("\n", to.line).slice(from.line - 1);
    lines.push((lines.pop() ?? "").slice(0, to.column));
    return lines.join("\n").slice(from.column);
  }

  /** It has been edited in place. */
  forgetText(): void {
    this.#text = undefined;
    this.#functions = undefined;
    this.#tree = undefined;
  }

  functions(): Promise<ScriptFunction[]> {
    this.#functions ??= Promise.all([this.#parsed(MAX_PARSED), this.map()]).then(([tree, map]) =>
      tree ? functionsIn(tree, (place) => this.#fromText(place), map) : [],
    );
    return this.#functions;
  }

  /** Where it begins to do something. */
  async firstStatement(): Promise<P.Debugger.Location> {
    const tree = await this.#parsed(MAX_PARSED_AT_PAUSE);
    return { scriptId: this.id, ...this.#fromText(tree && firstActiveStatement(tree)?.loc?.start) };
  }

  /** Innermost first. Empty if the script cannot be parsed. */
  async nodesAround(place: TextLocation): Promise<AnyNode[]> {
    const tree = await this.#parsed(MAX_PARSED_AT_PAUSE);
    return tree ? nodesAround(tree, this.#inText(place)) : [];
  }

  /** Its member expressions on a plain name, such as `lib_1.sum`. */
  async members(): Promise<Member[]> {
    const tree = await this.#parsed(MAX_PARSED);
    return tree ? membersIn(tree, (place) => this.#fromText(place)) : [];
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
      const found = await this.channel.send("Debugger.getPossibleBreakpoints", range).catch(orElse(undefined));
      if (found?.locations.length) return start;
    }
    return stretches[0]?.start;
  }

  /** Undefined for code that a compiler added, which has no place in the source. */
  async position({ lineNumber, columnNumber = 0 }: TextLocation): Promise<SourcePosition | undefined> {
    const map = await this.map();
    if (map) return map.original({ lineNumber, columnNumber });
    return { file: this.#isCompiled ? this.file + COMPILED : this.file, line: lineNumber + 1 };
  }

  async #parsed(maxLength: number): Promise<Program | undefined> {
    const text = await this.text();
    if (text.length > maxLength || this.#tree === null) return undefined;
    const tree = this.#tree?.deref() ?? parseScript(text, this.isModule);
    this.#tree = tree ? new WeakRef(tree) : null;
    return tree;
  }

  #inText({ lineNumber, columnNumber = 0 }: TextLocation): TextPlace {
    const line = lineNumber - this.start.lineNumber + 1;
    return { line, column: columnNumber - (line === 1 ? this.start.columnNumber : 0) };
  }

  #fromText({ line, column }: TextPlace = { line: 1, column: 0 }): Generated {
    const columnNumber = Math.max(0, column + (line === 1 ? this.start.columnNumber : 0));
    return { lineNumber: this.start.lineNumber + line - 1, columnNumber };
  }
}

/** The scripts that have a name. Evaluations make nameless ones without end. */
export class Scripts {
  onScript: (script: Script) => void = () => {};
  readonly #scripts = new Map<string, Script>();

  constructor(
    channel: Channel,
    readonly origin: Origin,
  ) {
    channel.on("Debugger.scriptParsed", (parsed) => {
      if (!parsed.url || parsed.url === OWN_URL) return;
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
      if (file === script.file + COMPILED) return script.text();
      // Node blanks out types and keeps the lines, so the file reads better than what was loaded.
      if (script.file === file && isAbsolute(file) && /\.[cm]?ts$/.test(file)) return undefined;
      if (script.file !== file && script.url !== file) continue;
      if (!script.isEmbedded) return script.text();
      return isAbsolute(file) ? undefined : embeddedText(this.all.filter(({ url }) => url === script.url));
    }
    return undefined;
  }
}

/** The scripts of one page, each on its own lines, without the markup between them. */
async function embeddedText(scripts: Script[]): Promise<string> {
  const lines: string[] = [];
  for (const script of scripts)
    for (const [index, line] of (await script.text()).split("\n").entries()) {
      const at = script.start.lineNumber + index;
      if (at < MAX_PAGE_LINES) lines[at] = (lines[at] ?? "") + line;
    }
  return lines.join("\n");
}

// Delve's adapter tells no results. They are locals until the function returns, so a step out halts at its returns.
import { orElse } from "../../../../base/errors.ts";
import type { Variable } from "../../../../target/model.ts";
import type { Parts } from "../../client/adapter.ts";
import type { P, Stopped } from "../../protocol/messages.ts";
import { variable } from "./values.ts";

/** In instructions on each side. */
const WINDOWS = [200, 2000, 20_000];
/** Each return of another goroutine or of a recursive call costs a halt. */
const MAX_OTHER_RETURNS = 100;
const SIGNATURE_LINES = 20;
const PADDING = /^(?:INT \$0x3|\?|invalid instruction)/;

interface Watch {
  thread: number;
  depth: number;
  addresses: string[];
  names: string[];
  otherReturns: number;
}

export class ReturnWatch {
  #watch: Watch | undefined;
  #users: P.InstructionBreakpoint[] = [];
  #value: string | undefined;

  constructor(private readonly parts: Parts) {
    // The protocol has one list for our breakpoints and the user's.
    parts.connection.replace("setInstructionBreakpoints", (send) => ({ breakpoints }, call) => {
      this.#users = breakpoints;
      const ours = this.#watch?.addresses.filter((address) => !this.#isUsers(address)) ?? [];
      return send({ breakpoints: [...breakpoints, ...ours.map((at) => ({ instructionReference: at }))] }, call);
    });
  }

  /** Before a step out. Returns whether the step may now be interrupted. */
  async begin(thread: number): Promise<boolean> {
    const { frames, locator } = this.parts;
    this.#value = undefined;
    const [top] = await frames.raw(thread, 1);
    const code = top?.instructionPointerReference ? await this.#functionAround(top.instructionPointerReference) : [];
    const addresses = code.filter(({ instruction }) => /^ret\b/i.test(instruction)).map(({ address }) => address);
    const lines = top?.source?.path ? await locator.linesOf(top.source.path) : undefined;
    const names = top && lines ? resultNames(declarationOf(top, lines)) : [];
    if (addresses.length === 0) return false;
    await this.#set({ thread, depth: await frames.depth(thread), addresses, names, otherReturns: 0 });
    return true;
  }

  /** Whether this halt is only one of ours. */
  async isOwnHalt({ reason, threadId: thread = 0 }: Stopped): Promise<boolean> {
    const watch = this.#watch;
    if (!watch || !reason.includes("breakpoint")) return false;
    const { frames } = this.parts;
    const address = (await frames.raw(thread, 1))[0]?.instructionPointerReference;
    if (!address || !watch.addresses.some((one) => BigInt(one) === BigInt(address))) return false;
    const isTheCall = thread === watch.thread && (await frames.depth(thread)) === watch.depth;
    if (isTheCall) this.#value = await this.#results(watch);
    if (isTheCall || ++watch.otherReturns === MAX_OTHER_RETURNS) await this.end();
    return !this.#isUsers(address);
  }

  async end(): Promise<void> {
    if (this.#watch) await this.#set(undefined);
  }

  /** Only its text outlasts the frame. */
  get returned(): Variable | undefined {
    return this.#value === undefined ? undefined : { name: "", value: this.#value };
  }

  #isUsers(address: string): boolean {
    return this.#users.some(({ instructionReference }) => BigInt(instructionReference) === BigInt(address));
  }

  async #set(watch: Watch | undefined): Promise<void> {
    this.#watch = watch;
    await this.parts.connection.request("setInstructionBreakpoints", { breakpoints: this.#users });
  }

  #results({ thread, names }: Watch): Promise<string | undefined> {
    const { values } = this.parts;
    return values.withScopes({ thread, frame: 0 }, async ([scope]) => {
      // An optimised function has its results in registers that the symbols do not name.
      if (!scope || scope.name.includes("optimized")) return undefined;
      const locals = await values.list({ variablesReference: scope.variablesReference });
      const results = locals.filter(({ name }) => /^~r\d+$/.test(name) || names.includes(name));
      const shown = results.map(({ value }) => variable({ name: "", value })?.value);
      return shown.length > 1 ? `(${shown.join(", ")})` : shown[0];
    });
  }

  /** Functions end in padding, or else the next one comes along, which does no harm. */
  async #functionAround(address: string): Promise<P.DisassembledInstruction[]> {
    for (const side of WINDOWS) {
      const request = { memoryReference: address, instructionOffset: -side, instructionCount: 2 * side };
      const all = (await this.parts.connection.request("disassemble", request).catch(orElse(undefined)))?.instructions;
      if (!all) break;
      const start = all.findLastIndex(({ instruction }, at) => at < side && PADDING.test(instruction));
      const end = all.findIndex(({ instruction }, at) => at > side && PADDING.test(instruction));
      if (start >= 0 && end >= 0) return all.slice(start, end);
    }
    return [];
  }
}

/** The text from where a frame's function begins. A closure begins further left than the line that it is at. */
function declarationOf({ name, line }: P.StackFrame, lines: string[]): string {
  const indent = (text = "") => text.search(/\S/);
  const begins = (text: string, at: number) =>
    /\.func[\d.]+$/.test(name)
      ? /\bfunc\(/.test(text) && (at === line - 1 || indent(text) < indent(lines[line - 1]))
      : /^func\b/.test(text);
  const first = lines.slice(0, line).findLastIndex(begins);
  return first < 0 ? "" : lines.slice(first, first + SIGNATURE_LINES).join("\n");
}

/** Of the first function that the text declares. Nothing tells a named result from an argument but the source. */
export function resultNames(source: string): string[] {
  const text = source.replace(/\/\/.*/g, "").replace(/\b(?:interface|struct) ?\{[^{}]*\}/g, "T");
  let [depth, list] = [0, ""];
  for (let at = Math.max(0, text.search(/\bfunc\b/)); at < text.length && (depth > 0 || text[at] !== "{"); at++) {
    const character = text.charAt(at);
    // The results are then those of a function's type.
    if (depth === 0 && text.startsWith(") func(", at - 2)) return [];
    if (")]".includes(character)) depth--;
    if (depth === 1) list += character;
    // Results in brackets follow the parameters' bracket and a space.
    else if (depth === 0 && character === "(") list = text.slice(at - 2, at) === ") " ? "" : "?";
    else if (depth === 0 && /[^\s)]/.test(character)) list = "?";
    if ("([".includes(character)) depth++;
  }
  const entries = list.split(",").map((entry) => entry.trim().split(/\s+/));
  const areNamed = !list.startsWith("?") && entries.some((words) => words.length > 1 && !/chan/.test(words[0] ?? ""));
  return areNamed ? entries.map(([name = ""]) => name).filter(Boolean) : [];
}

import { RingsideError } from "../base/errors.ts";
import type { Output } from "../target/model.ts";

const DEFAULT_LIMITS = { lines: 10_000, characters: 1_000_000, lineLength: 4000 };

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with ESC.
const [COLOUR, BEGUN_COLOUR] = [/\x1b\[[\d;:]{0,64}m/g, /\x1b(?:\[[\d;:]{0,64})?$/];

/** Looks for a text in the output, until `end`. */
export interface OutputWatch {
  seen: boolean;
  onSeen?(): void;
  end(): void;
}

export interface OutputSlice {
  lines: Output[];
  /** Lines after the cursor that are no longer kept. */
  dropped: number;
  /** The cursors of this slice and of what will follow it. */
  from: string;
  next: string;
}

/** What a target printed, in lines. Beyond the limits the oldest go. */
export class OutputLog {
  readonly #lines: Output[] = [];
  /** Each stream's unfinished line. */
  readonly #open = new Map<Output["stream"], Output>();
  /** Streams whose unfinished line has been read: its rest is a line of its own, so that no reader misses it. */
  readonly #interrupted = new Set<Output["stream"]>();
  /** By stream: what may be the start of a colour code. */
  readonly #heldBack = new Map<Output["stream"], string>();
  readonly #watchers = new Set<(output: Output) => void>();
  #dropped = 0;
  #characters = 0;
  #seen = 0;

  constructor(private readonly limits = DEFAULT_LIMITS) {}

  add({ stream, text: given }: Output): void {
    const text = this.#withoutColours(stream, given);
    const pieces = text.split("\n");
    for (const [index, piece] of pieces.entries()) {
      const ends = index < pieces.length - 1;
      const content = piece.endsWith("\r") ? piece.slice(0, -1) : piece;
      // Most lines of a flood begin and end within one text, and need none of the bookkeeping.
      if (index > 0 && ends && content.length <= this.limits.lineLength) {
        this.#characters += content.length;
        if (this.#lines.push({ stream, text: content }) > 2 * this.limits.lines) this.#trim();
        continue;
      }
      if (content !== "" || (ends && !this.#interrupted.has(stream))) this.#append(stream, content);
      if (ends) this.#open.delete(stream);
      if (ends || content !== "") this.#interrupted.delete(stream);
    }
    this.#trim();
    for (const watcher of this.#watchers) watcher({ stream, text });
  }

  /** What no result has shown yet counts too. */
  watch(wanted: string): OutputWatch {
    const tails = new Map<Output["stream"], string>();
    const look = ({ stream, text }: Output) => {
      const all = (tails.get(stream) ?? "") + text.replaceAll("\r", "");
      tails.set(stream, all.slice(-wanted.length));
      watch.seen ||= all.includes(wanted);
      if (watch.seen) watch.onSeen?.();
    };
    const watch: OutputWatch = { seen: false, end: () => this.#watchers.delete(look) };
    for (const line of this.#lines.slice(Math.max(0, this.#seen - this.#dropped)))
      look(this.#open.get(line.stream) === line ? line : { ...line, text: `${line.text}\n` });
    this.#watchers.add(look);
    return watch;
  }

  /** Without a cursor, all that is kept. */
  read(cursor = "o0"): OutputSlice {
    const start = Number(/^o(\d+)$/.exec(cursor)?.[1]);
    const end = this.#dropped + this.#lines.length;
    if (!(start <= end))
      throw new RingsideError("STALE_CURSOR", `${cursor} is not an output cursor of this session.`, {
        next: "Leave the cursor out to read from the start.",
      });
    for (const stream of this.#open.keys()) this.#interrupted.add(stream);
    this.#open.clear();
    return {
      lines: this.#lines.slice(Math.max(0, start - this.#dropped)),
      dropped: Math.max(0, this.#dropped - start),
      from: cursor,
      next: `o${end}`,
    };
  }

  /** The last lines as one text. They do not count as read. */
  tail(count: number): string {
    return this.#lines
      .slice(-count)
      .map(({ text }) => text)
      .join("\n");
  }

  /** What has come since this was last called. */
  takeNew(): OutputSlice {
    const slice = this.read(`o${this.#seen}`);
    this.#seen = this.#dropped + this.#lines.length;
    return slice;
  }

  #withoutColours(stream: Output["stream"], given: string): string {
    const text = (this.#heldBack.get(stream) ?? "") + given;
    const last = text.lastIndexOf("\x1b");
    const begun = last >= 0 && BEGUN_COLOUR.test(text.slice(last)) ? last : text.length;
    this.#heldBack.set(stream, text.slice(begun));
    return last < 0 ? text : text.slice(0, begun).replace(COLOUR, "");
  }

  #append(stream: Output["stream"], text: string): void {
    let at = 0;
    do {
      let line = this.#open.get(stream);
      if (!line || (text !== "" && line.text.length >= this.limits.lineLength)) {
        line = { stream, text: "" };
        this.#lines.push(line);
        this.#open.set(stream, line);
      }
      const part = text.slice(at, at + this.limits.lineLength - line.text.length);
      line.text += part;
      at += part.length;
      this.#characters += part.length;
    } while (at < text.length);
  }

  /** Many lines at a time, as each removal moves all that stay. */
  #trim(): void {
    let count = 0;
    for (const oldest of this.#lines) {
      if (this.#lines.length - count <= this.limits.lines && this.#characters <= this.limits.characters) break;
      count++;
      this.#characters -= oldest.text.length;
      if (this.#open.get(oldest.stream) === oldest) this.#open.delete(oldest.stream);
    }
    this.#lines.splice(0, count);
    this.#dropped += count;
  }
}

import { visible } from "../render/envelope.ts";
import { clipped } from "../render/text.ts";
import { loggable } from "./redact-arguments.ts";
import { maskText } from "./secrets.ts";

const MAX_LINE_LENGTH = 600;
const REMINDER_MS = 5000;

type Stage = "validate" | "plan" | "policy" | "confirm" | "audit" | "run" | "render";

/** What `--verbose` says of one call. A stage is written as it begins, so the last line places a stall. */
export class CallTrace {
  readonly #write: (line: string) => void;
  readonly #id: string;
  readonly #started = performance.now();
  readonly #reminder = setInterval(() => this.say(`still in ${this.#stage}`), REMINDER_MS).unref();
  #stage: Stage = "validate";

  constructor(write: (line: string) => void, id: string, tool: unknown, args: unknown) {
    this.#write = write;
    this.#id = id;
    this.#line(`call ${JSON.stringify(loggable(tool))} ${JSON.stringify(loggable(args ?? {}))}`);
  }

  enter(stage: Stage, about?: string): void {
    this.#stage = stage;
    this.say(about ? `${stage} ${about}` : stage);
  }

  say(text: string): void {
    this.#line(maskText(text, "likely"));
  }

  end(outcome: string): void {
    clearInterval(this.#reminder);
    this.say(`end ${outcome}`);
  }

  #line(text: string): void {
    this.#write(
      `[${this.#id}] +${(performance.now() - this.#started).toFixed(1)}ms ${visible(clipped(text, MAX_LINE_LENGTH))}`,
    );
  }
}

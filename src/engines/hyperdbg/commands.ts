import type { Commands } from "../../debugger/abilities.ts";
import { RingsideError } from "../../errors.ts";
import { type Job, timeLeft } from "../../platform/job.ts";
import { commandEffects, guardCommand } from "./guard/command.ts";
import { type Link, MAX_TEXT } from "./link.ts";
import type { Runner } from "./runner.ts";
import { failureIn, PRINTS } from "./text.ts";

/** A search or a trace can be slow; a call that takes longer than this is taken to hang. */
const LIMIT_MS = 120_000;
const PROGRESS_MS = 1000;
const TRACING = /^!(?:lbr|lbrdump|pt)\b/i;
const STEPPING = /^(?:[tpi]r?|gu|!?track)(?:\s|$)/i;
const CONTINUING = /^go?$/i;

/** Whether `work` ended before the deadline and before a cancellation. It goes on either way. */
async function endsInTime(work: Promise<unknown>, job: Job): Promise<boolean> {
  let giveUp = () => {};
  const late = new Promise<boolean>((resolve) => {
    giveUp = () => resolve(false);
  });
  const timer = setTimeout(giveUp, job.signal.aborted ? 0 : timeLeft(job));
  job.signal.addEventListener("abort", giveUp);
  try {
    return await Promise.race([work.then(() => true), late]);
  } finally {
    clearTimeout(timer);
    job.signal.removeEventListener("abort", giveUp);
  }
}

export class MachineCommands implements Commands {
  /** Called after a command that may have changed memory or registers. */
  onChange: () => void = () => {};
  readonly #link: Link;
  readonly #runner: Runner;
  readonly #onlyReading: boolean;
  #tracingLoaded = false;

  constructor(link: Link, runner: Runner, onlyReading: boolean) {
    this.#link = link;
    this.#runner = runner;
    this.#onlyReading = onlyReading;
  }

  effects(command: string) {
    return commandEffects(command);
  }

  async run(command: string, _place: unknown, job: Job): ReturnType<Commands["run"]> {
    const link = this.#link;
    const { text, resumes } = guardCommand(command, { vmi: !link.halts });
    const reads = commandEffects(command).every((effect) => effect === "read");
    if (this.#onlyReading && !reads)
      throw new RingsideError("UNSUPPORTED", "A noninvasive session runs only commands that read.", {
        next: "Attach again without noninvasive.",
      });

    const lines: string[] = [];
    let [size, answered] = [0, false];
    const moves = resumes && link.halts;
    const listen = (line: string) => {
      size += line.length + 1;
      if (answered || CONTINUING.test(text)) {
        if (!moves || !PRINTS.halt.test(line)) link.onOutput(line);
      } else if (size <= MAX_TEXT) lines.push(line);
    };
    const report = () => job.progress(`Tracing: ${lines.length} lines so far`);
    const ticker = TRACING.test(text) ? setInterval(report, PROGRESS_MS) : undefined;
    try {
      if (ticker) await this.#prepareTracing(job);
      const work = moves
        ? this.#runner.go({ command: text }, STEPPING.test(text), listen)
        : link.call("command", { text, limitMs: LIMIT_MS }, listen);
      const ended = await endsInTime(work, job);
      const output = lines.join("\n");
      if (ended && !moves && failureIn(lines.filter((line) => line.trim()).slice(0, 1)))
        throw new RingsideError("COMMAND_FAILED", "HyperDbg refused the command.", { detail: output });
      return { output, cut: size > MAX_TEXT ? "size" : ended || moves ? undefined : "deadline" };
    } finally {
      answered = true;
      clearInterval(ticker);
      if (!reads) this.onChange();
    }
  }

  /** Elsewhere it is the other machine's HyperDbg that loads its modules. */
  async #prepareTracing(job: Job): Promise<void> {
    job.progress("Tracing: started");
    if (this.#link.connection.mode !== "local" || this.#onlyReading || this.#tracingLoaded) return;
    const { value, failure } = await this.#link.value("loadTracing", {});
    this.#tracingLoaded = value;
    if (!value)
      throw new RingsideError("COMMAND_FAILED", "HyperDbg's trace module did not load.", {
        detail: failure,
        next: "LBR and Intel PT need a processor that has them, which a virtual machine seldom offers.",
      });
  }
}

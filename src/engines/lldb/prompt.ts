// One debugger's command line, which we share with the person at it.
import type { Place } from "../../debugger/model.ts";
import { type ErrorCode, RingsideError } from "../../errors.ts";
import { backgroundJob, type Job } from "../../platform/job.ts";
import { within } from "./deadline.ts";
import type { Instance, Printed } from "./instance.ts";
import { parseThreads, type ThreadLine } from "./text.ts";

export const shortJob = () => backgroundJob(10_000);

/** Where every thread is: it changes when the process has moved. */
export const positionOf = (threads: ThreadLine[]) => threads.map(({ id, pc }) => `${id}@${pc}`).join();

/** One argument of a command. LLDB has no escapes within single quotes, and evaluates what is between backticks. */
export function quoted(text: string): string {
  if (!/['`\p{Cc}]/u.test(text)) return `'${text}'`;
  throw new RingsideError("INVALID_ARGUMENT", "LLDB takes no quote, backtick or control character in a name or path.");
}

export class Prompt {
  readonly instance: Instance;
  readonly id: number;
  #queue: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  constructor(instance: Instance, id: number) {
    this.instance = instance;
    this.id = id;
  }

  get busy(): boolean {
    return this.#waiting > 0;
  }

  send(command: string): Promise<Printed> {
    return this.instance.command(this.id, command);
  }

  async ask(command: string, code: ErrorCode = "COMMAND_FAILED", message = "LLDB refused it."): Promise<string> {
    const { text, failed } = await this.send(command);
    if (failed) throw new RingsideError(code, message, { detail: text.trim() });
    return text;
  }

  /** Runs commands that belong together. Work whose caller has given up before its turn is dropped. */
  async inTurn<T>(job: Job, work: () => Promise<T>): Promise<T> {
    let wanted = true;
    this.#waiting++;
    const turn = this.#queue.then(() => (wanted ? work() : Promise.reject()));
    this.#queue = turn.catch(() => {}).finally(() => this.#waiting--);
    try {
      return await within(job, turn);
    } finally {
      wanted = false;
    }
  }

  async threads(): Promise<ThreadLine[]> {
    return parseThreads(await this.ask("thread list", "NOT_STOPPED", "That debugger has no stopped process."));
  }

  async indexOf(thread: number, threads?: ThreadLine[]): Promise<number> {
    const found = (threads ?? (await this.threads())).find(({ id }) => id === thread);
    if (found) return found.index;
    throw new RingsideError("NO_SUCH_THREAD", `There is no thread ${thread}.`);
  }

  /** Commands take no frame, so it is selected for the work; the person's choice returns unless the process moved. */
  at<T>(place: Place | undefined, job: Job, work: () => Promise<T>): Promise<T> {
    return this.inTurn(job, async () => {
      if (!place) return work();
      const threads = await this.threads();
      const index = await this.indexOf(place.thread, threads);
      const theirs = threads.find(({ selected }) => selected)?.index ?? index;
      const undo: string[] = [];
      try {
        if (index !== theirs) {
          await this.ask(`thread select ${index}`);
          undo.unshift(`thread select ${theirs}`);
        }
        const frame = Number(/frame #(\d+)/.exec(await this.ask("frame info"))?.[1] ?? 0);
        if (frame !== place.frame) {
          await this.ask(`frame select ${place.frame}`, "NO_SUCH_FRAME", `There is no frame ${place.frame}.`);
          undo.unshift(`frame select ${frame}`);
        }
        return await work();
      } finally {
        if (undo.length > 0 && positionOf(await this.threads().catch(() => [])) === positionOf(threads))
          for (const command of undo) await this.send(command);
      }
    });
  }
}

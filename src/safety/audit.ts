import { appendFileSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import type { Effect } from "../debugger/effects.ts";
import { type ErrorCode, messageOf, RingsideError } from "../errors.ts";
import { visibleJson } from "../render/envelope.ts";

const FORMAT_VERSION = 1;
const MAX_RECORDED_CHARACTERS = 64 * 1024;

/** What is known of a call so far. */
export interface CallRecord {
  /** With the record's `pid`, pairs a call's two lines. */
  call: number;
  client: string | undefined;
  /** As they were sent, which may be anything. */
  tool: unknown;
  arguments: unknown;
  session?: string;
  effects?: Effect[];
  decision: "invalid" | "forbidden" | "not_confirmed" | "confirmed_by_client" | "allowed";
}

/** One JSON line for every call that ends, and one before each that does more than read. */
export class AuditLog {
  readonly #path: string;
  readonly #warn: (message: string) => void;
  /** Opened on first use: some clients start a server only to probe it. */
  #file: number | undefined;
  #failing = false;

  constructor(path: string, warn: (message: string) => void) {
    this.#path = path;
    this.#warn = warn;
  }

  /** Throws AUDIT_FAILED if the line cannot be written, unless the call is urgent. */
  starting(record: CallRecord, urgent: boolean): void {
    const failure = this.#append("start", record, {});
    if (failure && !urgent) throw new RingsideError("AUDIT_FAILED", `Nothing was done. ${failure}`);
  }

  ended(record: CallRecord, outcome: "ok" | ErrorCode, durationMs: number): void {
    this.#append("end", record, { outcome, duration_ms: Math.round(durationMs * 10) / 10 });
  }

  /** Returns why the line could not be written, if so. */
  #append(event: "start" | "end", record: CallRecord, extra: object): string | undefined {
    const head = { v: FORMAT_VERSION, time: new Date().toISOString(), pid: process.pid, event };
    const sent = { tool: bounded(record.tool), arguments: bounded(record.arguments) };
    const line = visibleJson(JSON.stringify({ ...head, ...record, ...sent, ...extra }));
    try {
      this.#file ??= this.#open();
      // One synchronous append a line keeps the lines of several servers apart, and in the file before the action.
      appendFileSync(this.#file, `${line}\n`);
      this.#failing = false;
      return undefined;
    } catch (error) {
      const failure = `The audit log ${this.#path} cannot be written: ${messageOf(error)}`;
      if (!this.#failing) this.#warn(failure);
      this.#failing = true;
      return failure;
    }
  }

  #open(): number {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    return openSync(this.#path, "a", 0o600);
  }
}

function bounded(value: unknown): unknown {
  try {
    const json = JSON.stringify(value) ?? "";
    if (json.length <= MAX_RECORDED_CHARACTERS) return value;
    return { cut: json.slice(0, MAX_RECORDED_CHARACTERS), characters: json.length };
  } catch {
    return { cut: "nested too deeply to record" };
  }
}

import type { Rejection } from "../wanted.ts";

/** What came of looking for one file in one or more places. */
export class Outcome {
  /** A local file whose identity was checked. */
  file: string | undefined;
  wrongBuild = false;
  /** A transfer broke, so asking again soon may give more. */
  failed = false;
  /** The text of a store's file.ptr. Untrusted. */
  pointer: string | undefined;
  readonly notes: string[] = [];

  reject(what: string, rejection: Rejection): void {
    this.wrongBuild ||= rejection.wrongBuild;
    this.notes.push(`rejected ${what}: ${rejection.reason}`);
  }

  include(other: Outcome): void {
    this.file ??= other.file;
    this.wrongBuild ||= other.wrongBuild;
    this.notes.push(...other.notes);
  }
}

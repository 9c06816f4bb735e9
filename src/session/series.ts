import type { Launches, LaunchRequest } from "../target/requests.ts";

/** The programs of one launch, which its session runs in turn. */
export class Series {
  /** The test programs that failed with no stop to show why. */
  readonly unexplained: { name: string; code: number }[] = [];
  /** Of the first program that failed. */
  failedCode: number | undefined;
  #index = 0;
  #hasCrashed = false;

  constructor(readonly launches: Launches) {}

  get current(): LaunchRequest {
    return this.launches.requests[this.#index] ?? this.launches.requests[0];
  }

  get isNativeTest(): boolean {
    return this.current.testProgram !== undefined && this.current.form === "program";
  }

  /** The current program has stopped at a failure. */
  crashed(): void {
    this.#hasCrashed = true;
  }

  /** Takes a program's exit, and says whether another follows. */
  goesOn(code: number | undefined): boolean {
    const name = this.current.testProgram;
    this.failedCode ||= code;
    if (code && name !== undefined && !this.#hasCrashed) this.unexplained.push({ name, code });
    this.#hasCrashed = false;
    if (this.#index + 1 >= this.launches.requests.length) return false;
    this.#index++;
    return true;
  }
}

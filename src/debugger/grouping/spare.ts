export interface Reusable {
  close(): Promise<unknown>;
}

/** Where an engine leaves what it started for one dump of a batch, to find it again for the next. */
export class Spare {
  #kept: Reusable | undefined;

  take<Kind extends Reusable>(kind: abstract new (...args: never[]) => Kind): Kind | undefined {
    const kept = this.#kept;
    if (!(kept instanceof kind)) return undefined;
    this.#kept = undefined;
    return kept;
  }

  async keep(next: Reusable | undefined): Promise<void> {
    const before = this.#kept;
    this.#kept = next;
    await before?.close();
  }

  close(): Promise<void> {
    return this.keep(undefined);
  }
}

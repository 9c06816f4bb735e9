import { bundledScript, tellKeeper } from "./tell.ts";

/** Work that the keeper does if the server is killed, for a target that is reached through a connection alone. */
export class Will<Orders> {
  readonly #mark = crypto.randomUUID();
  readonly #script: string;
  #written: string | undefined;

  /** `script` is the name of a bundled script that exports `carryOut(orders)`. */
  constructor(script: string) {
    this.#script = bundledScript(script);
  }

  write(orders: Orders): void {
    const text = JSON.stringify(orders);
    if (text !== this.#written) tellKeeper({ mark: this.#mark, script: this.#script, orders });
    this.#written = text;
  }

  revoke(): void {
    if (this.#written !== undefined) tellKeeper({ drop: this.#mark });
    this.#written = undefined;
  }
}

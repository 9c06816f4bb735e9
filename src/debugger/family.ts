import type { SharedBreakpoints } from "./breakpoints.ts";
import { OutputLog } from "./output.ts";
import type { Session } from "./session.ts";
import type { Trace } from "./trace.ts";

/** A session and those of its child processes and workers. They share output, breakpoints and watches. */
export class Family {
  /** The first is the root. */
  readonly members: Session[] = [];
  readonly output = new OutputLog();
  readonly watches = new Set<string>();
  readonly breakpoints: SharedBreakpoints = { entries: new Map(), lastId: 0, tables: new Set() };
  /** Counts children, so that no id is used twice. */
  births = 0;
  /** The latest, running or not. */
  trace: Trace | undefined;
  #stops: Session[] = [];

  get root(): Session {
    const [root] = this.members;
    if (!root) throw new Error("The family has no root yet.");
    return root;
  }

  /** The member meant by a call that names none: the one that stopped last. */
  get current(): Session {
    const { root } = this;
    const stopped = this.#stops.findLast(({ target }) => target.state.kind === "stopped");
    return stopped ?? (root.target.info.container ? (this.members.at(-1) ?? root) : root);
  }

  get running(): boolean {
    return this.members.some(({ run }) => run.running);
  }

  /** A member with a stop or an end that no result has shown. The end of a child is no news. */
  news(): Session | undefined {
    return this.members.find(({ unreported, run }) => unreported && !run.moving);
  }

  /** The member whose state answers a call that waited on `session`. */
  speaker(session: Session): Session {
    if (session.target.state.kind === "stopped") return session;
    const speaker = this.news() ?? (session.closed || this.root.target.info.container ? this.root : session);
    if (speaker.target.state.kind === "stopped") this.stopped(speaker);
    return speaker;
  }

  stopped(session: Session): void {
    this.#stops = [...this.#stops.filter((other) => other !== session), session];
  }

  leave(child: Session): void {
    this.members.splice(this.members.indexOf(child), 1);
    this.#stops = this.#stops.filter((other) => other !== child);
    this.breakpoints.tables.delete(child.breakpoints);
  }
}

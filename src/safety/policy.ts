import { EFFECTS, type Effect } from "../debugger/effects.ts";
import type { TargetInfo } from "../debugger/target.ts";
import { RingsideError } from "../errors.ts";

export interface PolicySettings {
  readOnly: boolean;
  mode: "full" | "observe";
  allow: readonly Effect[];
  ask: readonly Effect[];
  deny: readonly Effect[];
  /** What the configuration file says, kept apart so that a refusal can name the setting's real place. */
  file?: PolicySettings;
}

type Subject = Pick<TargetInfo, "origin" | "kernel">;

/** A mode that forbids every effect but those listed, whatever else the operator says. */
interface Boundary {
  flag: string;
  permits: readonly Effect[];
}

const READ_ONLY: Boundary = { flag: "--read-only", permits: ["read", "attach", "control"] };
const OBSERVE: Boundary = { flag: "--mode observe", permits: ["read", "attach"] };

function asksByDefault(effect: Effect, subject: Subject | undefined): boolean {
  if (effect === "breakpoint") return subject?.kernel === true;
  if (effect === "execute") return subject?.origin !== "launched";
  return effect === "write" || effect === "host";
}

/** Which effects are permitted, which need a person's yes and which are forbidden. The strictest setting wins. */
export class Policy {
  readonly #settings: PolicySettings;
  readonly #boundaries: Boundary[];

  constructor(settings: PolicySettings) {
    this.#settings = settings;
    this.#boundaries = [...(settings.readOnly ? [READ_ONLY] : []), ...(this.observing ? [OBSERVE] : [])];
    for (const { flag, permits } of this.#boundaries)
      for (const list of ["allow", "ask"] as const) {
        const beyond = settings[list].filter((effect) => !permits.includes(effect)).join(",");
        if (beyond)
          throw new RingsideError("INVALID_ARGUMENT", `--${list} ${beyond} would widen ${flag}.`, {
            next: `Leave out one of the two: ${flag} permits only ${permits.join(", ")}.`,
          });
      }
  }

  get observing(): boolean {
    return this.#settings.mode === "observe";
  }

  forbids(effect: Effect): boolean {
    return this.#flagsAgainst(effect).length > 0;
  }

  /** Throws FORBIDDEN, naming the flags in the way, unless every effect is permitted or may be asked for. */
  refuseForbidden(tool: string, effects: readonly Effect[]): void {
    const forbidden = effects.filter((effect) => this.forbids(effect));
    if (forbidden.length === 0) return;
    const flags = [...new Set(forbidden.flatMap((effect) => this.#flagsAgainst(effect)))].join(" and ");
    throw new RingsideError("FORBIDDEN", `This call of ${tool} needs ${forbidden.join(", ")}: forbidden by ${flags}.`, {
      next: `Do without it, or ask the operator to start the server without ${flags}.`,
    });
  }

  /** Those of a call's effects that a person must confirm. `target` is absent where the call opens one. */
  toConfirm(effects: readonly Effect[], target: Subject | undefined): Effect[] {
    const subject = target ?? (effects.includes("spawn") ? { origin: "launched", kernel: false } : undefined);
    const { ask, allow } = this.#settings;
    const asks = (effect: Effect) =>
      ask.includes(effect) || (!allow.includes(effect) && asksByDefault(effect, subject));
    return EFFECTS.filter((effect) => effects.includes(effect) && asks(effect));
  }

  /** The change of flags after which these effects would run without a question. */
  flagsToSkipAsking(effects: readonly Effect[]): string {
    const asked = effects.filter((effect) => this.#settings.ask.includes(effect));
    return `with --allow ${effects.join(",")}${asked.length > 0 ? ` and without --ask ${asked.join(",")}` : ""}`;
  }

  #flagsAgainst(effect: Effect): string[] {
    const flags = this.#boundaries.filter(({ permits }) => !permits.includes(effect)).map(({ flag }) => flag);
    return this.#settings.deny.includes(effect) ? [...flags, `--deny ${effect}`] : flags;
  }
}

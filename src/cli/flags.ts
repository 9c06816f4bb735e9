import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { EFFECTS } from "../debugger/effects.ts";
import { DISPOSITIONS, type Disposition } from "../debugger/model.ts";
import { RingsideError } from "../errors.ts";
import { FORMAT_NAMES, type FormatName } from "../render/format.ts";
import type { PolicySettings } from "../safety/policy.ts";
import { TOOL_GROUPS, type ToolGroup } from "../tools/tool.ts";

export interface Flags {
  help: boolean;
  version: boolean;
  policy: PolicySettings;
  onClose: Disposition | undefined;
  mock: boolean;
  auditLog: string | undefined;
  format: FormatName;
  groups: readonly ToolGroup[];
  enginePath: string | undefined;
  symbols: string | undefined;
  maxSessions: number;
  idleTimeoutMs: number;
}

/** `value` names a flag's value in the help; a flag without it is a switch. */
export const FLAGS = {
  "read-only": { help: "Look, attach, continue and step; change and start nothing" },
  mode: { value: "full|observe", help: "observe: look and attach only (default: full)" },
  allow: { value: "EFFECTS", help: "Permit these without asking" },
  ask: { value: "EFFECTS", help: "Ask a person before these" },
  deny: { value: "EFFECTS", help: "Forbid these" },
  "on-close": { value: "ACTION", help: `What becomes of a live target: ${DISPOSITIONS.join(", ")}` },
  mock: { help: "Debug a simulated target; needs no debugger" },
  "audit-log": { value: "FILE", help: "Record calls here (default: audit.jsonl in the state folder)" },
  format: { value: FORMAT_NAMES.join("|"), help: "How results are written (default: text)" },
  tools: { value: "GROUPS", help: `Offer only core and these: ${TOOL_GROUPS.slice(1).join(", ")}` },
  "dbgeng-path": { value: "DIR", help: "The folder of the dbgeng.dll to use" },
  symbols: { value: "PATH", help: "Where to look for symbols, written as for WinDbg" },
  "max-sessions": { value: "N", help: "Sessions open at once (default: 10)" },
  "idle-timeout": { value: "DURATION", help: "Close sessions unused for 90s, 30m, 2h... (default: 30m)" },
  version: { help: "Print the version" },
  help: { help: "Print this text" },
} satisfies Record<string, { value?: string; help: string }>;

type FlagName = keyof typeof FLAGS;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** Node's timers hold 24 days and no more. */
const MAX_DURATION_HOURS = 576;

function usageError(message: string): RingsideError {
  return new RingsideError("INVALID_ARGUMENT", message, { next: "Run `ringside-mcp --help` for the usage." });
}

/** Every value given for each flag, in order. */
function collect(args: string[]): Map<FlagName, string[]> {
  const options = Object.fromEntries(
    Object.entries(FLAGS).map(([name, flag]) => [name, { type: "value" in flag ? "string" : "boolean" } as const]),
  );
  const given = new Map<FlagName, string[]>();
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind === "positional") throw usageError(`${token.value} is neither a command nor a flag.`);
    if (token.kind !== "option") continue;
    const name = (token.rawName === "-h" ? "help" : token.name) as FlagName;
    if (!Object.hasOwn(FLAGS, name)) throw usageError(`There is no flag ${token.rawName}.`);
    const flag = FLAGS[name];
    if (!("value" in flag)) {
      if (token.value !== undefined) throw usageError(`--${name} takes no value.`);
    } else if (!token.value || (!token.inlineValue && token.value.startsWith("--")))
      throw usageError(`--${name} needs a value: --${name} ${flag.value}.`);
    given.set(name, [...(given.get(name) ?? []), token.value ?? ""]);
  }
  return given;
}

function oneOf<Choice extends string>(name: FlagName, value: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((candidate) => candidate === value);
  if (!choice) throw usageError(`--${name} takes ${choices.join(", ")}; not "${value}".`);
  return choice;
}

function count(name: FlagName, value: string): number {
  if (!/^[1-9]\d{0,2}$/.test(value)) throw usageError(`--${name} takes a number from 1 to 999; not "${value}".`);
  return Number(value);
}

function duration(name: FlagName, value: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)(ms|s|m|h)$/.exec(value) ?? [];
  const ms = Number(amount) * (UNIT_MS[unit] ?? Number.NaN);
  if (ms >= 1 && ms <= MAX_DURATION_HOURS * 3_600_000) return ms;
  throw usageError(`--${name} takes a duration from 1ms to ${MAX_DURATION_HOURS}h, such as 30m; not "${value}".`);
}

/** A list flag may be repeated; of any other, the last value counts. */
export function parseFlags(args: string[]): Flags {
  const given = collect(args);
  const last = (name: FlagName) => given.get(name)?.at(-1);
  const path = (name: FlagName) => {
    const value = last(name);
    return value && resolve(value);
  };
  const list = <Choice extends string>(name: FlagName, choices: readonly Choice[]) =>
    (given.get(name) ?? []).flatMap((value) => value.split(",")).map((item) => oneOf(name, item.trim(), choices));

  // "readonly" is dap-mcp's word for observe.
  const mode = oneOf("mode", last("mode") ?? "full", ["full", "observe", "readonly"]);
  const onClose = last("on-close");
  return {
    help: given.has("help"),
    version: given.has("version"),
    policy: {
      readOnly: given.has("read-only"),
      mode: mode === "full" ? "full" : "observe",
      allow: list("allow", EFFECTS),
      ask: list("ask", EFFECTS),
      deny: list("deny", EFFECTS),
    },
    onClose: onClose === undefined ? undefined : oneOf("on-close", onClose, DISPOSITIONS),
    mock: given.has("mock"),
    auditLog: path("audit-log"),
    format: oneOf("format", last("format") ?? "text", FORMAT_NAMES),
    // The other groups' results point to tools of core, such as debug_more.
    groups: given.has("tools") ? ["core", ...list("tools", TOOL_GROUPS)] : TOOL_GROUPS,
    enginePath: path("dbgeng-path"),
    symbols: last("symbols"),
    maxSessions: count("max-sessions", last("max-sessions") ?? "10"),
    idleTimeoutMs: duration("idle-timeout", last("idle-timeout") ?? "30m"),
  };
}

/** What a call can do, from weakest to strongest. Policy, confirmation, annotations and audit all follow from these. */
export const EFFECTS = ["read", "attach", "control", "breakpoint", "spawn", "execute", "write", "host"] as const;

export type Effect = (typeof EFFECTS)[number];

/** Each effect once, weakest first; `read` only where there is no other. */
export function combined(effects: readonly Effect[]): Effect[] {
  const beyondReading = EFFECTS.filter((effect) => effect !== "read" && effects.includes(effect));
  return beyondReading.length > 0 ? beyondReading : ["read"];
}

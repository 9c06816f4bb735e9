/** What a call can do, from weakest to strongest. Policy, confirmation, annotations and audit all follow from these. */
export const EFFECTS = ["read", "attach", "control", "breakpoint", "spawn", "execute", "write", "host"] as const;

export type Effect = (typeof EFFECTS)[number];

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** Node's timers hold 24 days and no more. */
const MAX_HOURS = 576;

export const DURATION_PATTERN = /^(?:\d+(?:\.\d+)?(?:ms|s|m|h))+$/;
export const DURATION_FORM = `a duration from 1ms to ${MAX_HOURS}h, such as 30m`;

/** Milliseconds, from "90s" or "1h30m". Undefined for anything else, or out of range. */
export function parseDuration(text: string): number | undefined {
  if (!DURATION_PATTERN.test(text)) return undefined;
  let ms = 0;
  for (const [, amount, unit = ""] of text.matchAll(/([\d.]+)([a-z]+)/g)) ms += Number(amount) * (UNIT_MS[unit] ?? 0);
  return ms >= 1 && ms <= MAX_HOURS * 3_600_000 ? ms : undefined;
}

import { asRingsideError } from "../errors.ts";

/** Why one part of a result is missing, on one line. It may hold a target's text, so it belongs in a row. */
export function failureText(thrown: unknown): string {
  const { message, detail } = asRingsideError(thrown);
  return detail?.trim() ? `${message} ${detail.trim().replace(/\s*\n\s*/g, " ")}` : message;
}

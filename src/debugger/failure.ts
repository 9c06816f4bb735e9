import { asRingsideError, RingsideError } from "../errors.ts";

/** Why one part of a result is missing, on one line. It may hold a target's text, so it belongs in a row. */
export function failureText(thrown: unknown): string {
  const { message, detail } = asRingsideError(thrown);
  return detail?.trim() ? `${message} ${detail.trim().replace(/\s*\n\s*/g, " ")}` : message;
}

/** Whether the other parts would fail in the same way, so that none is worth trying. */
export function endsTheCall(error: unknown): boolean {
  const codes = ["CANCELLED", "HOST_DIED", "NO_SUCH_THREAD", "NO_SUCH_FRAME", "NOT_STOPPED", "TARGET_ENDED"];
  return error instanceof RingsideError && codes.includes(error.code);
}

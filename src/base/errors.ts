/** Every error a caller can meet, with the next step given when the thrower knows no better one. Codes are stable. */
const ERROR_CATALOGUE = {
  INVALID_ARGUMENT: "Correct the argument and call again.",
  UNKNOWN_TOOL: "List the tools to see those that this server offers.",
  FORBIDDEN: "Ask the operator to start the server with a policy that permits this.",
  NOT_CONFIRMED: "Nothing was done. Ask the person whether they want this before trying again.",
  AUDIT_FAILED: "Free space for the audit log, or name another file with --audit-log.",
  CANCELLED: "Call again if the result is still wanted.",
  TIMEOUT: "Call again with a larger timeout_ms, or ask for less.",
  NO_SESSION: "Start one with debug_open_dump, debug_launch or debug_attach.",
  AMBIGUOUS_SESSION: "Name one with the session argument; debug_sessions lists them.",
  TOO_MANY_SESSIONS: "Close one with debug_close.",
  NOT_STOPPED: "Call debug_pause, or debug_wait for the next stop.",
  BUSY: "Wait for the other call, or interrupt it with debug_pause.",
  TARGET_ENDED: "Read what it printed with debug_output, then close it with debug_close.",
  UNSUPPORTED: "Use a target of an engine that has this capability.",
  STALE_REF: "Take a new ref from debug_snapshot or debug_evaluate.",
  STALE_CURSOR: "Repeat the call that gave the cursor.",
  NO_SUCH_THREAD: "debug_snapshot with all_threads lists the threads.",
  NO_SUCH_FRAME: "debug_snapshot lists the thread's frames.",
  NO_SUCH_BREAKPOINT: "debug_breakpoints with action list shows them.",
  EVALUATION_FAILED: "Check the names against the frame's locals in debug_snapshot.",
  NOT_A_READ: "Read the parts of the value one by one, or ask for less.",
  MEMORY_UNAVAILABLE: "Check the address; a minidump holds little besides the stacks.",
  SOURCE_UNAVAILABLE:
    "Source is read under the client's roots, the folder of the program or dump, and each --source-folder of the server.",
  EDIT_REFUSED: "Restart the program to run the new code.",
  COMMAND_FAILED: "Check the command's syntax.",
  FILE_NOT_FOUND: "Check the path; a relative one starts at the server's working folder.",
  FILE_UNREADABLE: "Check that the path is a file which this user may read.",
  WRITE_FAILED: "Check that the destination exists and can be written.",
  NOT_A_DUMP: "Give a Windows user or kernel dump, or a .cab or .zip that holds one.",
  DUMP_DAMAGED: "Copy the file again from where it was written, and compare the sizes.",
  ARCHIVE_REFUSED: "Unpack the archive yourself and open the dump inside.",
  LAUNCH_FAILED: "Check the program's path and folder.",
  ATTACH_FAILED: "Check that the process is running and that this user may debug it.",
  ENGINE_MISSING: "Run `ringside-mcp setup dbgeng`.",
  ENGINE_FAILED: "Try the call again; if it fails again, close the session and open a new one.",
  HOST_DIED: "Close this session and open a new one; other sessions are not affected.",
  SETUP_FAILED: "Correct the cause and run the set-up again; what was finished is kept.",
  INTERNAL: "This is a fault in Ringside. Please report it with the call that caused it.",
} as const;
/** What to do about these is not plain from their message. */
const REFUSALS = ["NOT_A_READ", "FORBIDDEN", "NOT_CONFIRMED"];

export type ErrorCode = keyof typeof ERROR_CATALOGUE;

interface ErrorExtras {
  /** Replaces the catalogue's next step. Our own words only. */
  next?: string;
  /** Text from a target or an engine. It is shown inside the untrusted envelope. */
  detail?: string;
}

/** `message` is shown as trusted: it may quote the caller's arguments, never a target's text. */
export class RingsideError extends Error {
  readonly next: string;
  readonly detail: string | undefined;

  constructor(
    readonly code: ErrorCode,
    message: string,
    extras: ErrorExtras = {},
  ) {
    super(message);
    this.name = "RingsideError";
    this.next = extras.next ?? ERROR_CATALOGUE[code];
    this.detail = extras.detail;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function asRingsideError(error: unknown): RingsideError {
  if (error instanceof RingsideError) return error;
  if (["ENOSPC", "EDQUOT"].includes(String((error as NodeJS.ErrnoException | undefined)?.code)))
    return new RingsideError("WRITE_FAILED", "The disk is full.", {
      detail: messageOf(error),
      next: "Free some space, or set RINGSIDE_HOME to a folder on another disk.",
    });
  return new RingsideError("INTERNAL", "Something unexpected went wrong.", { detail: messageOf(error) });
}

/** Why one part of a result is missing, on one line. It may hold a target's text, so it belongs in a row. */
export function failureText(thrown: unknown): string {
  const { code, message, detail, next } = asRingsideError(thrown);
  const parts = [message, detail?.trim().replace(/\s*\n\s*/g, " "), REFUSALS.includes(code) && next];
  return parts.filter(Boolean).join(" ");
}

/** Whether the other parts would fail in the same way, so that none is worth trying. */
export function endsTheCall(error: unknown): boolean {
  return hasCode(error, "CANCELLED", "HOST_DIED", "NO_SUCH_THREAD", "NO_SUCH_FRAME", "NOT_STOPPED", "TARGET_ENDED");
}

/** A debugger answered a request with an error. `status` is its own code, and `output` what it printed meanwhile. */
export class EngineRefusal extends RingsideError {
  readonly status: number | undefined;
  readonly output: string;

  constructor(message: string, detail: string, { status, output = "" }: { status?: number; output?: string } = {}) {
    super("ENGINE_FAILED", message, { detail });
    this.status = status;
    this.output = output;
  }
}

/** For `catch`: a refusal becomes `fallback`, and other errors go through. */
export function orElse<Fallback>(fallback: Fallback): (error: unknown) => Fallback {
  return (error) => {
    if (error instanceof EngineRefusal) return fallback;
    throw error;
  };
}

/** For `catch`: gives a refusal the code and words that fit the call, and lets other errors through. */
export function refusedAs(code: ErrorCode, message: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof EngineRefusal ? new RingsideError(code, message, { detail: error.detail }) : error;
  };
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is RingsideError {
  return error instanceof RingsideError && codes.includes(error.code);
}

export function invalid(message: string, next?: string): RingsideError {
  return new RingsideError("INVALID_ARGUMENT", message, { next });
}

export function evaluationFailed(detail: string | undefined, next?: string): RingsideError {
  return new RingsideError("EVALUATION_FAILED", "The expression could not be evaluated.", { detail, next });
}

export function unsupported(message: string, next?: string): RingsideError {
  return new RingsideError("UNSUPPORTED", message, { next });
}

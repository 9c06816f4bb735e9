// The addon's methods for debug servers and process servers.
import type { Scope } from "../addon.ts";

export interface ServerState {
  status: number;
  /** Goes up whenever anyone sets the target going. */
  resumes: number;
  /** Goes up whenever memory, registers or symbols change. */
  changes: number;
  /** The person pressed Ctrl+Break while the target stood still, perhaps only for our sake. */
  interrupted: boolean;
  exitCode?: number;
}

export interface SymbolRow {
  index: number;
  name?: string;
  type?: string;
  text?: string;
  address?: bigint;
  hasChildren: boolean;
  isArgument: boolean;
}

/** Without `expression`, the frame's locals. `path` has the indexes of the rows to open on the way down. */
export interface RowSource {
  scope: Scope;
  expression?: string;
  path: number[];
}

export interface RemoteMethods {
  pollServer(args: object): ServerState;
  interruptServer(args: object): undefined;
  /** `scope` and `byLine` are for a step. */
  resumeServer(args: { status: number; scope?: Scope; byLine?: boolean }): undefined;
  /** Whether the stop is for a break-in of ours, which counts once, or a late hit of a breakpoint that we removed. */
  ownBreak(args: object): boolean;
  /** Leaving keeps a stop that was shown, and undoes one that was only for our own work. */
  stopShown(args: object): undefined;
  lastBreakpoint(args: object): number | undefined;
  addGuestBreakpoint(args: { address: bigint; size?: number; onRead?: boolean }): {
    id: number;
    own: boolean;
    enabled: boolean;
  };
  /** Leaves the person's breakpoints alone. */
  removeGuestBreakpoint(args: { id: number }): undefined;
  /** Removes our breakpoints and disconnects. Returns whether the target is running. */
  leaveServer(args: object): boolean;
  symbolRows(args: RowSource & { offset: number; count: number }): { rows: SymbolRow[]; total: number };
  connectProcessServer(args: { connection: string }): bigint;
}

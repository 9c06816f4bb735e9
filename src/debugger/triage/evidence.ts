/** A Windows exception record. On a 32-bit target the upper halves of its numbers may hold anything. */
export interface ExceptionRecord {
  code: number;
  address: bigint;
  parameters: bigint[];
}

export interface Bugcheck {
  code: number;
  parameters: bigint[];
}

export interface Region {
  state: "committed" | "reserved" | "free";
  /** Windows' PAGE_* flags. */
  protect: number;
}

/** What decoding a crash may ask of the target. No method throws. */
export interface Evidence {
  pointerSize: 4 | 8;
  /** The readable bytes from this address on: fewer than asked for, or none, where memory is missing. */
  read(address: bigint, size: number): Promise<Uint8Array>;
  /** `app.exe+0x2a3d`, or undefined outside every module. */
  locate(address: bigint): string | undefined;
  /** The faulting instruction as the engine disassembles it, where the code's bytes exist. */
  instruction?: { text: string; effectiveAddress?: bigint };
  /** The general registers at the fault, by lower-case name. */
  registers?: ReadonlyMap<string, bigint>;
  instructionPointer?: bigint;
  stackPointer?: bigint;
  /** In a kernel, the innermost module on the stack that is not at Windows' core. */
  nearestDriver?: string;
  /** Undefined where nothing is known of the address. */
  region?(address: bigint): Region | undefined;
}

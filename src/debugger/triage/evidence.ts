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

/** What decoding a crash may ask of the target. No method throws. */
export interface Evidence {
  pointerSize: 4 | 8;
  /** The readable bytes from this address on: fewer than asked for, or none, where memory is missing. */
  read(address: bigint, size: number): Promise<Uint8Array>;
  /** `app.exe+0x2a3d`, or undefined outside every module. */
  locate(address: bigint): string | undefined;
}

export const STORE_LIMITS = {
  parallelTransfers: 6,
  redirects: 5,
  /** After any decompression. */
  fileBytes: 4 * 2 ** 30,
  pointerBytes: 4096,
  cabinetEntries: 8,
  silenceMs: 30_000,
  transferMs: 60 * 60_000,
  /** How long a store is not asked again for a file that it lacks, or has in the wrong build. */
  missMs: 10 * 60_000,
  /** How long a file that failed to arrive, or a server that could not be reached, is left alone. */
  failureMs: 30_000,
};

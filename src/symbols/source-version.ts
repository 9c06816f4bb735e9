import { createHash } from "node:crypto";

export interface SourceChecksum {
  algorithm: "md5" | "sha1" | "sha256";
  digest: Uint8Array;
}

/** Whether this is the text that was compiled. Git changes line ends from one checkout to the next, so they do not count. */
export function isCompiledVersion(bytes: Buffer, { algorithm, digest }: SourceChecksum): boolean {
  const unix = bytes.toString("latin1").replaceAll("\r\n", "\n");
  const versions = [bytes, Buffer.from(unix, "latin1"), Buffer.from(unix.replaceAll("\n", "\r\n"), "latin1")];
  return versions.some((version) => createHash(algorithm).update(version).digest().equals(digest));
}

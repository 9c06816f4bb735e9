import { createReadStream } from "node:fs";
import { messageOf, RingsideError } from "../errors.ts";
import { counted } from "../render/text.ts";
import { type Verdict, verifyLog } from "../safety/audit-verify.ts";

const LINES_LISTED = 10;
const LIMITS = [
  "This check cannot detect lines removed from the end, forged lines with correct hashes, or a log rewritten from some",
  "line on: the chain has no key. Keep the last hash elsewhere, and give it later as `audit verify FILE HASH`.",
].join("\n");

function listed(lines: number[]): string {
  return lines.slice(0, LINES_LISTED).join(", ") + (lines.length > LINES_LISTED ? ` (${lines.length} in all)` : "");
}

function summary({ records, lastHash, torn, unended, lost }: Verdict): string[] {
  return [
    `Intact: ${counted(records, "record")}.`,
    lastHash && `Last hash: ${lastHash}`,
    torn.length > 0 && `Unfinished, as after a crash or on a full disk: line ${listed(torn)}.`,
    unended.length > 0 && `Begun with no end recorded: line ${listed(unended)}.`,
    lost > 0 && `Servers could not write ${counted(lost, "record")}.`,
  ].filter((line) => typeof line === "string");
}

/** `ringside-mcp audit verify FILE [HASH]`. Returns the exit code. */
export async function runAudit([action, file, hash, ...extra]: string[]): Promise<number> {
  if (action !== "verify" || !file || extra.length > 0 || (hash !== undefined && !/^[\da-f]{64}$/.test(hash)))
    throw new RingsideError("INVALID_ARGUMENT", "The usage is: ringside-mcp audit verify FILE [HASH]", {
      next: "HASH is the last hash that an earlier check printed.",
    });
  const verdict = await verifyLog(createReadStream(file, "latin1")).catch((error: unknown) => {
    throw new RingsideError("FILE_UNREADABLE", `${file} cannot be read.`, { detail: messageOf(error) });
  });

  let fault = verdict.fault && `Line ${verdict.fault.line} ${verdict.fault.what}.`;
  if (hash && !verdict.lineOf(hash)) fault ??= "No record has that hash: the log was cut short or rewritten.";
  console.log([...(fault ? [fault] : summary(verdict)), LIMITS].join("\n"));
  return fault ? 1 : 0;
}

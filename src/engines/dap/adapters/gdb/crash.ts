import type { Crash } from "../../../../debugger/model.ts";
import type { Parts } from "../../adapter.ts";
import { disassemblyOf } from "../../native.ts";
import type { Stopped } from "../../protocol.ts";
import { isThrowing, rustPanic, uncaughtException, withAbortMessage } from "../native/last-words.ts";
import { signalCrash } from "../native/signals.ts";

const FRAMES_TO_CAUSE = 32;

const numberOf = (text: string | undefined) => (text === undefined ? undefined : BigInt(text));

/** The extension gives a stop's `text` as `throw`, `panic` or the signal's name. */
export async function gdbCrash(parts: Parts, stopped: Stopped): Promise<Crash> {
  const { threadId = 1, text = "signal" } = stopped;
  const { connection } = parts;
  const { frames } = await parts.frames.stack(threadId, FRAMES_TO_CAUSE);
  if (text === "panic") return rustPanic(parts.transport.lastErrors);
  if (text === "SIGABRT" && isThrowing(frames)) return uncaughtException(parts.transport.lastErrors);
  const { pc, sp, code, address, thrown = "exception" } = await connection.request("ringside/fault", { threadId });
  if (text === "throw") return { summary: "A C++ exception was thrown", code: thrown, details: [], caught: true };
  const [{ location }, [instruction]] = await Promise.all([
    connection.request("ringside/locate", { address: pc }),
    disassemblyOf(parts)
      .read(BigInt(pc), 1)
      .catch(() => []),
  ]);
  const crash = signalCrash({
    signal: text,
    code,
    address: numberOf(address),
    instruction: instruction?.text,
    instructionPointer: BigInt(pc),
    stackPointer: numberOf(sp),
    location,
  });
  return withAbortMessage(crash, parts.transport.lastErrors);
}

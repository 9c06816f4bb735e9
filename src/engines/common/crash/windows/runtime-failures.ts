// How the C and C++ runtimes end a program, told by their functions on the stack and by their messages.
import { fileName } from "../../../../base/strings.ts";
import { bytesOf, unsignedOf } from "../../../../formats/cpu.ts";
import { describeGccThrow, describeMsvcThrow, GNU_CPP, MSVC_MAGIC } from "./cpp-exception.ts";
import { type Decoded, detailsOf, type Evidence, readUnsigned } from "./evidence.ts";
import { CODE } from "./exception-codes.ts";

export const RUNTIME_DIALOG_TITLE = /^Microsoft Visual C\+\+ (?:Runtime|Debug) Library$/;
/** The frame that raised an exception, whose caller is at fault. */
export const THROWS = /^_*(?:CxxThrowException|cxa_(?:re)?throw)\b/;
const TERMINATES = /^_*(?:std::|std_)?terminate$|ZSt9terminatev|terminate_handler|cxa_call_terminate/;
/** The first that is on the stack is the cause, as the later ones are what it calls. */
const CAUSES: [name: RegExp, code: string, words: string][] = [
  [
    /^_*(?:purecall|cxa_pure_virtual)$/,
    "pure virtual call",
    "A pure virtual function was called, as from a constructor or on a destroyed object",
  ],
  [/^_*w?assert$/, "assertion", "Assertion failed"],
  [
    /^_*(?:invalid_parameter\w*|invoke_watson)$/,
    "invalid parameter",
    "An invalid parameter was passed to a function of the C runtime",
  ],
  [/::(?:rust_panic|(?:rust_)?panic_with_hook)$/, "panic", "A Rust panic aborted the program"],
  [TERMINATES, "terminate", "std::terminate was called"],
  [/^_*abort$/, "abort", "abort() was called"],
];
const MAX_STACK_BYTES = 256 * 1024;
const MAX_POINTERS = 2048;
const BOILERPLATE =
  /^(?:Program|Module): |^For information on how|^failure, see the|^\(Press Retry|^For more information/;
const HEAP_REPORT =
  /^(?:HEAP(?:\[.*\])?:|Critical error detected c0000374|Invalid address specified to Rtl|Heap block at )/m;

export type Failure = Decoded & { code: string };

/** `names` are the functions of the runtime on the stack, from the innermost to the program's own. */
export async function runtimeFailure(
  names: string[],
  stackEnd: bigint | undefined,
  evidence: Evidence,
): Promise<Failure | undefined> {
  const [, code, summary] = CAUSES.find(([name]) => names.some((one) => name.test(one))) ?? [];
  if (!code || !summary) return undefined;
  const thrown = code === "terminate" && stackEnd ? await exceptionInFlight(evidence, stackEnd) : undefined;
  return thrown
    ? { code, summary: `${summary}, for an uncaught ${thrown.summary}`, details: thrown.details }
    : { code, summary, details: [] };
}

/** The record that lies nearest below the frame that threw. One further down may be of an exception that was caught. */
async function exceptionInFlight(evidence: Evidence, end: bigint): Promise<Decoded | undefined> {
  const { pointerSize: size, stackPointer = end } = evidence;
  const length = Math.max(0, Math.min(Number(end - stackPointer), MAX_STACK_BYTES));
  const stack = Buffer.from(await evidence.read(end - BigInt(length), length));
  const word = (at: number) => unsignedOf(stack.subarray(at, at + size));
  const code = bytesOf(BigInt(CODE.msvcThrow), 4);
  for (let at = stack.lastIndexOf(code); at > 0; at = stack.lastIndexOf(code, at - 1)) {
    const parameters = [0, 1, 2, 3].map((index) => word(at + 8 + (3 + index) * size));
    if (MSVC_MAGIC.includes(parameters[0] ?? 0n) && parameters[2])
      return describeMsvcThrow(
        { code: CODE.msvcThrow, address: 0n, parameters: parameters.slice(0, size === 8 ? 4 : 3) },
        evidence,
      );
  }
  const words = Array.from({ length: Math.floor(stack.length / size) }, (_, index) =>
    word(stack.length - (index + 1) * size),
  );
  for (const header of [...new Set(words)].filter((one) => one >> 16n && one % 8n === 0n).slice(0, MAX_POINTERS))
    if ((await readUnsigned(evidence, header, 8)) === GNU_CPP)
      return describeGccThrow({ code: CODE.gccThrow, address: 0n, parameters: [header] }, evidence);
  return undefined;
}

export function failedAssertion(
  expression: string | undefined,
  file: string | undefined,
  line: string | undefined,
): Failure {
  const place = file ? ` at ${fileName(file)}:${line}` : "";
  return { code: "assertion", summary: `Assertion failed: ${expression ?? "(no expression)"}${place}`, details: [] };
}

/** From the text of the runtime's dialog. */
export function dialogFailure(text: string): Failure {
  const lines = text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !BOILERPLATE.test(line));
  const field = (name: string) => lines.find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
  const [title = "", ...rest] = lines.filter((line) => !/^(?:File|Line): /.test(line));
  const message = rest.join(" ").replace(/^Expression: /, "");
  if (/assertion failed/i.test(title)) {
    const failure = failedAssertion(message || undefined, field("File"), field("Line"));
    return /_CrtIsValidHeapPointer|is_block_type_valid|__acrt_first_block/.test(message)
      ? heapFailure(failure.summary)
      : failure;
  }
  return message.includes("HEAP CORRUPTION")
    ? heapFailure(message)
    : { code: "runtime error", summary: message || title, details: [] };
}

function heapFailure(message: string): Failure {
  const summary = "The heap was found corrupt; the damage may have been done earlier";
  return { code: "heap corruption", summary, details: detailsOf({ "the heap reports": message }) };
}

/** Under a debugger, Windows' heap prints what it found and then executes a breakpoint instruction. */
export function reportedByHeap(debugOutput: string): Failure | undefined {
  const start = debugOutput.search(HEAP_REPORT);
  return start < 0 ? undefined : heapFailure(debugOutput.slice(start).replace(/\s+/g, " ").trim());
}

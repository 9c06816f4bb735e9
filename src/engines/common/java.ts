// Java, which no engine here reads. A native debugger would stop at the faults that its runtime causes on purpose.
import { basename, extname } from "node:path";
import { unsupported } from "../../base/errors.ts";
import { procText } from "../../os/processes.ts";
import type { OpenRequest } from "../../target/requests.ts";

/** For a request that no declared adapter has claimed. */
export async function refuseJava(request: OpenRequest): Promise<void> {
  const isJava =
    request.kind === "launch"
      ? request.form === "program" &&
        (basename(request.program) === "java" || /^\.(?:jar|java|class)$/.test(extname(request.program)))
      : request.kind === "attach" &&
        !request.endpoint &&
        /\/libjvm\.so\b/.test(await procText(request.pid ?? 0, "maps"));
  if (isJava)
    throw unsupported(
      "This is a Java program, which needs a debug adapter of its own.",
      'Declare one under adapters in the configuration: see "Other adapters" in docs/languages.md. For the native code alone, give engine: lldb-dap or gdb.',
    );
}

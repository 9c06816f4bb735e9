import { dirname } from "node:path";
import { RingsideError } from "../../../../base/errors.ts";
import { nativeNames } from "../../../../target/locations.ts";
import { mayNeedCall } from "../../../common/guards/lldb-command.ts";
import type { Adapter, Parts } from "../../client/adapter.ts";
import { isNativeRead } from "../../guard/expressions.ts";
import { isCollapsible, isSystem } from "../../native/frames.ts";
import { effectsWithRust, readsOnlyAsRust, rustHooks } from "../../native/rust.ts";
import { command, commandsOf, failed, quoted } from "./commands.ts";
import { filtersOf } from "./filters.ts";
import { launchSpec } from "./launch-spec.ts";
import { machineCapabilities, recordedFiles } from "./machine.ts";
import { tidyFrame } from "./names.ts";
import { pauseBySignal } from "./pause.ts";
import { supplyRequests } from "./requests.ts";
import { stopHooks } from "./stops.ts";
import { fixValues, MAX_UNPAGED, tidyVariable } from "./values.ts";

const WRONG_HANDSHAKE = /handshake packet within timeout of [0-4]\./;

export const createAdapter = (settings: Parameters<typeof launchSpec>[1]): Adapter => ({
  launchSpec: (request) => launchSpec(request, settings),
  // A running QEMU halts for a new client and reports that unasked, which LLDB takes for a bad reply. It stays halted.
  succeedsOnRetry: (error) => error instanceof RingsideError && WRONG_HANDSHAKE.test(error.detail ?? ""),
  createSession(parts) {
    const [scratch = ""] = parts.spec.scratch ?? [];
    supplyRequests(parts);
    pauseBySignal(parts);
    fixValues(parts, scratch);
    const capabilities = { ...machineCapabilities(parts, scratch), commands: commandsOf(parts) };
    return {
      ...stopHooks(parts),
      prepare: () => findRelativeLibraries(parts),
      capabilities: () => capabilities,
      exceptionFilters: { always: [], thrown: ["cpp_throw"] },
      ...rustHooks(parts),
      expressionEffects: effectsWithRust,
      mayProveToExecute: (expression) => mayNeedCall(expression) || readsOnlyAsRust(expression),
      recordedFiles: (name) => recordedFiles(parts, name),
      // Its hover is made to run nothing, by values.ts.
      context: (expression, mayExecute) => (mayExecute || !isNativeRead(expression) ? "watch" : "hover"),
      countsChildrenTo: MAX_UNPAGED,
      functionNames: nativeNames,
      filters: filtersOf(parts),
      stopAtLoads: (on) => command(parts, `settings set target.process.stop-on-sharedlibrary-events ${on}`),
      frame: tidyFrame,
      isSystem,
      isCollapsible,
      variable: tidyVariable,
      // What it sends as stderr is its own diagnostics. A terminal of its own gives the program's two streams as one.
      output: ({ category, output }) =>
        category === "stdout" ? { stream: "stdout", text: output.replaceAll("\r\n", "\n") } : undefined,
    };
  },
});

/** LLDB would look for the library of `dlopen("./a.so")` in its own working folder. */
async function findRelativeLibraries(parts: Parts): Promise<void> {
  const { request } = parts;
  const cwd = request.kind === "launch" ? (request.cwd ?? dirname(request.program)) : undefined;
  if (cwd === undefined || /[`\r\n]/.test(cwd)) return;
  // Its Python must first stop importing from there.
  const printed = await command(
    parts,
    "script import sys; sys.path[:] = [one for one in sys.path if one not in ('', '.')]",
  );
  if (!failed(printed)) await command(parts, `platform settings --working-dir ${quoted(cwd)}`);
}

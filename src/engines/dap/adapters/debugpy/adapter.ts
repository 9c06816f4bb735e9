import * as z from "zod";
import { orElse } from "../../../../base/errors.ts";
import { functionName } from "../../../../target/locations.ts";
import type { Crash, Variable } from "../../../../target/model.ts";
import type { Adapter } from "../../client/adapter.ts";
import type { ExceptionInfo } from "../../client/execution.ts";
import { callsPythonBuiltin, pythonEffects } from "../../guard/python.ts";
import type { Stopped } from "../../protocol/messages.ts";
import { ask } from "./ask.ts";
import { pythonCapabilities } from "./capabilities.ts";
import { childrenOf, commandLineOf, extend, filtersOf, moduleValues, returnedValue } from "./extend.ts";
import { childLaunchSpec, launchSpec } from "./launch-spec.ts";
import { checkedRead, notARead } from "./reads.ts";
import { noteUnknownRunner, runningTest, testFailure } from "./tests.ts";

/** The last part of the name in a function's, class's or module's repr. */
const DEFINED_AS = /^<(?:function|bound method|built-in (?:function|method)|class|module|enum) '?(?:[\w.<>]*\.)?(\w+)/;

/** A method, an import or a `def` under its own name is no data. A function in a variable is. */
function isData({ name, value }: Variable): boolean {
  // pytest keeps the parts of an assertion in variables named @py_….
  return name !== "len()" && !name.startsWith("@py_") && DEFINED_AS.exec(value)?.[1] !== name;
}

declare module "../../protocol/messages.ts" {
  interface Events {
    debugpyAttach: Record<string, unknown>;
  }
}

export const createAdapter = (settings: Parameters<typeof launchSpec>[1]): Adapter => ({
  launchSpec: (request, call) => launchSpec(request, settings, call),
  createSession(parts) {
    let isExtended = false;
    parts.connection.on("debugpyAttach", parts.adoptChild);
    noteUnknownRunner(parts);
    return {
      async prepare(call) {
        isExtended = await extend(parts, call);
      },
      commandLine: () => commandLineOf(parts),
      childLaunchSpec: (configuration) => childLaunchSpec(configuration, parts.spec),
      testFailure: (stopped, thread) => testFailure(parts, stopped, thread),
      runningTest: (thread) => runningTest(parts, thread),
      capabilities: () => (isExtended ? pythonCapabilities(parts) : {}),
      outerValues: async (place) => (isExtended ? moduleValues(parts, place).catch(orElse([])) : []),
      showsLibraryFrames: true,
      isCollapsible: () => true,
      exceptionFilters: { always: ["uncaught"], thrown: ["raised"] },
      setsBreakpointsWhileRunning: true,
      endsWhatItLaunched: true,
      silentPauseMs: 1500,
      functionNames: (written) => functionName(written, ".").split(".").slice(-1),
      resendsFunctions: true,
      filters: filtersOf(parts, () => isExtended),
      countsFrames: true,
      expressionEffects: pythonEffects,
      mayProveToExecute: callsPythonBuiltin,
      checkedRead: (expression) => checkedRead(expression, isExtended),
      notARead,
      // The line end closes a comment.
      condition: (written) => `True if (${written}\n) else False`,
      variable: (variable) => (isData(variable) ? variable : undefined),
      children: async (parent, offset, count) =>
        isExtended ? childrenOf(parts.values, parent, offset, count) : undefined,
      returned: async (_, place) => (isExtended ? returnedValue(parts.values, place) : undefined),
      async crash(stopped, info) {
        const crash = crashOf(stopped, await info());
        const mayBeGroup = isExtended && /sub-exception|Group$/.test(`${crash.summary} ${crash.code}`);
        const asked = mayBeGroup && ask(parts, stopped.threadId ?? 0, ["groups", "members()"], z.array(z.string()));
        const members = asked ? await asked.catch(orElse([])) : [];
        return { ...crash, details: members.map((value) => ({ label: "sub-exception", value })) };
      },
    };
  },
});

function crashOf(stopped: Stopped, info: ExceptionInfo): Crash {
  // debugpy may append a note to the name.
  const [code = "Exception"] = (info?.exceptionId ?? stopped.text)?.split(/\s/) ?? [];
  const message = info?.description ?? stopped.description;
  return {
    code,
    summary: message ? `${code}: ${message}` : code,
    details: [],
    // sys.exit is no crash, whatever its code.
    caught: info?.breakMode === "always" || code === "SystemExit",
  };
}

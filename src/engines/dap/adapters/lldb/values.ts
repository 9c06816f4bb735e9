// Expressions, and previews of values.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { CallContext } from "../../../../base/async.ts";
import { EngineRefusal, orElse } from "../../../../base/errors.ts";
import { clipped } from "../../../../base/strings.ts";
import type { Variable } from "../../../../target/model.ts";
import { needsCall } from "../../../common/guards/lldb-command.ts";
import type { Parts } from "../../client/adapter.ts";
import { refusal } from "../../client/connection.ts";
import { atFirstRustFrame, rustPrinters } from "../../native/rust.ts";
import type { P } from "../../protocol/messages.ts";
import { command, ESCAPE, quoted } from "./commands.ts";
import references from "./rust_references.py";

const PREVIEWED_ITEMS = 5;
const PREVIEWS_IN_A_LIST = 12;
export const MAX_UNPAGED = 2000;
const ITEM_LENGTH = 40;

export function tidyVariable(variable: Variable): Variable | undefined {
  // This is how a function without locals is listed.
  if (variable.name === "<error>") return undefined;
  // LLDB previews what a null pointer would point to.
  if (/^0x0+(?: |$)/.test(variable.value) && variable.type?.includes("*"))
    return { ...variable, value: "0x0", handle: undefined };
  // It spells out a wide character's number, twice.
  const value = variable.value.replace(/(?<=^|[[ :])(?:U\+0x[\da-f]{8} )+U(?=')/g, "");
  return { ...variable, value: value.replace(/^0x0+(?=[\da-f]{4})/, "0x").replace(/ \{\*\*[^{}]*\}$/, "") };
}

export function fixValues(parts: Parts, scratch: string): void {
  const { connection, request } = parts;
  const noninvasive = request.kind === "attach" && request.noninvasive;
  const mayCall = !noninvasive && request.kind !== "dump";
  const inDoubt = (value: string) => request.kind === "dump" && /[ :]""/.test(value);
  let list: (args: P.VariablesArguments) => Promise<{ variables: P.Variable[] }>;

  /** In a core, lldb 19 shows a literal as empty, as its page is only in the program's file. */
  async function reread(value: string): Promise<string> {
    const address = /^0x[\da-f]+/.exec(value)?.[0];
    if (!address || value !== `${address} ""`) return value.replaceAll(':""', ":...");
    const text = /^0x\w+: (".*")/m.exec(await command(parts, `memory read --format c-string ${address}`))?.[1];
    return text ? `${address} ${text}` : address;
  }

  /** A container's own summary is only its size. */
  async function preview(value: string, variablesReference: number): Promise<string> {
    if (inDoubt(value)) return reread(value);
    const size = Number(/^(?:0x\w+ )?size=(\d+)$/.exec(value)?.[1]);
    if (!size || !variablesReference) return value;
    const count = Math.min(size, PREVIEWED_ITEMS);
    const items = (await list({ variablesReference, start: 0, count }).catch(orElse(undefined)))?.variables ?? [];
    const shown = items.map((item) => clipped(item.value, ITEM_LENGTH));
    return shown.length === 0 ? value : `${value} [${shown.join(", ")}${size > count ? ", ..." : ""}]`;
  }

  connection.replace("variables", (send) => {
    list = send;
    return async (args, call) => {
      const { variables = [] } = await send({ start: 0, count: MAX_UNPAGED, ...args }, call);
      const containers = variables.filter(({ value }) => value.startsWith("size=")).slice(0, PREVIEWS_IN_A_LIST);
      for (const variable of [...containers, ...variables.filter(({ value }) => inDoubt(value))])
        variable.value = await preview(variable.value, variable.variablesReference);
      return { variables };
    };
  });

  connection.replace("evaluate", (send) => {
    /** A hover only follows a variable's path. All else is interpreted, and fails where it would need the target. */
    const withoutRunning = (args: P.EvaluateArguments, call?: CallContext) =>
      send({ ...args, context: "hover" }, call).catch(async (error: unknown) => {
        if (!(error instanceof EngineRefusal)) throw error;
        if (/[`\r\n]/.test(args.expression)) throw refusal("backticks and line breaks cannot be evaluated");
        const interpret = () => command(parts, `expression --allow-jit false -- ${args.expression}`, undefined, call);
        const printed = await parts.values.withScopes(args.frameId ?? 0, interpret);
        const [, type, name, value = ""] = /^\((.*?)\) (\$\d+) = (.*)/m.exec(printed) ?? [];
        const notARead = needsCall(printed, mayCall);
        if (notARead) throw notARead;
        if (!name) throw refusal(printed);
        // Asking for the result would cost a second evaluation, and a condition needs no more than this.
        if (type === "bool") return { result: value, type, variablesReference: 0 };
        return send({ ...args, expression: name, context: "watch" }, call);
      });
    return async (args, call) => {
      if (args.context === "repl") return send(args, call);
      // Older versions take it for a command in every context.
      if (args.expression.trimStart().startsWith(ESCAPE)) throw refusal("an expression cannot start with a backtick");
      const evaluate = noninvasive || args.context === "hover" ? withoutRunning : send;
      const answer: P.EvaluateResponse["body"] = await evaluate(args, call);
      // lldb-dap 19 gives no length here, and without one there would be no paging.
      const length = /^size=(\d+)/.exec(answer.result) ?? /^[^[(]*\[(\d+)\](?:\[\d+\])*$/.exec(answer.type ?? "");
      const indexedVariables = answer.indexedVariables ?? (length ? Number(length[1]) : undefined);
      return { ...answer, indexedVariables, result: await preview(answer.result, answer.variablesReference) };
    };
  });

  atFirstRustFrame(parts, () => loadRustFormatters(parts, scratch));
}

async function loadRustFormatters(parts: Parts, scratch: string): Promise<void> {
  await command(parts, "settings set target.process.thread.step-avoid-regexp ^<?(std|core|alloc)::");
  const [lookup, commands] = (await rustPrinters(scratch, "lldb_lookup.py", "lldb_commands")) ?? [];
  if (!lookup || !commands) return;
  const own = join(scratch, "ringside_rust.py");
  await writeFile(own, references);
  await command(parts, `command script import ${quoted(lookup)}`);
  await command(parts, `command source --silent-run true ${quoted(commands)}`);
  await command(parts, `command script import ${quoted(own)}`);
}

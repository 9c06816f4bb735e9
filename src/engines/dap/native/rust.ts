// What LLDB and gdb share for Rust: its printers, and which expressions we evaluate ourselves.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { RingsideError } from "../../../base/errors.ts";
import { findPrograms } from "../../../os/find-program.ts";
import { outputOf } from "../../../os/run.ts";
import type { Effect } from "../../../target/effects.ts";
import type { FrameRef, Variable } from "../../../target/model.ts";
import { evaluateRust, rustTreeOf } from "../../common/rust/evaluation.ts";
import type { Parts } from "../client/adapter.ts";
import type { ValueHooks } from "../client/values.ts";
import { nativeEffects } from "../guard/expressions.ts";
import { PrintedValues } from "./rust-values.ts";

const RUSTC_MS = 10_000;

/** In another language's frame, `len()` or `Some(1)` is a call of the program's own code. */
export const readsOnlyAsRust = (text: string) => nativeEffects(text).includes("execute") && !!rustTreeOf(text);

export const effectsWithRust = (text: string): Effect[] => (readsOnlyAsRust(text) ? ["read"] : nativeEffects(text));

export function rustHooks({ frames, values }: Parts): Pick<ValueHooks, "evaluatesItself" | "evaluateItself"> {
  const isRust = async ({ thread, frame }: FrameRef) =>
    (await frames.raw(thread, frame + 1))[frame]?.source?.path?.endsWith(".rs") === true;
  return {
    evaluatesItself: async (text, place) => !!rustTreeOf(text) && (await isRust(place)),
    async evaluateItself(text, place, mayExecute): Promise<Variable | undefined> {
      const tree = rustTreeOf(text);
      if (!tree) return undefined;
      const isOnlyOurs = nativeEffects(text).includes("execute");
      if (await isRust(place)) return evaluateRust(tree, new PrintedValues(values, place), !isOnlyOurs);
      if (isOnlyOurs && !mayExecute)
        throw new RingsideError("NOT_A_READ", "Outside Rust, that calls a function in the target.", {
          next: "It needs the effect execute.",
        });
      return undefined;
    },
  };
}

/** A file of the operator's default toolchain: rustc is asked in our own folder, where no project can name another. */
export async function rustPrinters(cwd: string, ...names: string[]): Promise<string[] | undefined> {
  const [rustc] = findPrograms("rustc");
  const options = { cwd, timeout: RUSTC_MS, env: { RUSTUP_AUTO_INSTALL: "0" } };
  const sysroot = rustc && (await outputOf(rustc, ["--print", "sysroot"], options).catch(() => undefined));
  const files = names.map((name) => join(sysroot?.trim() ?? "", "lib", "rustlib", "etc", name));
  return sysroot && files.every((file) => existsSync(file)) ? files : undefined;
}

/** Runs `load` once, before the first stack that has a frame of Rust is given out. */
export function atFirstRustFrame({ connection }: Parts, load: () => Promise<unknown>): void {
  let loading: Promise<unknown> | undefined;
  connection.replace("stackTrace", (send) => async (args, call) => {
    const answer = await send(args, call);
    if (answer.stackFrames?.some(({ source }) => source?.path?.endsWith(".rs"))) loading ??= load();
    await loading;
    return answer;
  });
}

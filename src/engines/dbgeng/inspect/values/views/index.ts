import { plainName } from "../../type-names.ts";
import type { ValueReader } from "../reader.ts";
import type { Value } from "../value.ts";
import { LIBSTDCXX } from "./libstdcxx.ts";
import { MICROSOFT } from "./microsoft.ts";
import { RUST } from "./rust.ts";
import { Fields, OtherLayout, Unreadable, type View } from "./view.ts";
import { WINDOWS } from "./windows.ts";

/** Undefined for a type that has none. An object that cannot be read gives `words` that say so. */
export async function viewOf(reader: ValueReader, value: Value): Promise<View | undefined> {
  if (value.raw || value.type.kind !== "struct") return undefined;
  const name = plainName(value.type.name);
  for (const views of [MICROSOFT, LIBSTDCXX, WINDOWS, RUST].filter((table) => Object.hasOwn(table, name)))
    try {
      return await views[name]?.(new Fields(reader, value));
    } catch (error) {
      if (error instanceof Unreadable) return { kind: "words", text: error.message };
      if (!(error instanceof OtherLayout)) throw error;
    }
  return undefined;
}

/** For `.catch`: the words that stand for an item that cannot be read. */
export function whyUnreadable(error: unknown): string {
  if (error instanceof Unreadable) return error.message;
  throw error;
}

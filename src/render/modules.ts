import type { Module } from "../debugger/model.ts";
import { hex } from "../debugger/numbers.ts";
import type { Row } from "./result.ts";

export function moduleRow({ name, path, base, size, version, symbols }: Module, withPath: boolean): Row {
  const start = base === undefined ? undefined : hex(base);
  const range = base !== undefined && size !== undefined ? `${start}-${hex(base + BigInt(size))}` : start;
  return {
    kind: "module",
    text: [name, range, version, `symbols: ${symbols}`, withPath && path].filter(Boolean).join(" "),
    fields: { name, base: start, size, version, symbols, path },
  };
}

export function moduleNoteRows({ name, notes }: Module): Row[] {
  return notes.map((note) => ({ kind: "module_note", text: `  ${name}: ${note}`, fields: { module: name, note } }));
}

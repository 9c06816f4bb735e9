import { stat } from "node:fs/promises";
import { dirname } from "node:path";
import type { DumpRequest } from "../../../debugger/engine.ts";
import { RingsideError } from "../../../errors.ts";
import type { DbgEngSettings } from "../entry.ts";

/** Where the request and the operator say that the symbols of a dump or trace are. */
export async function symbolPlaces({ program, symbols }: DumpRequest, { symbolPaths }: DbgEngSettings) {
  return {
    folders: program === undefined ? [] : [await folderOf(program)],
    paths: [...(symbols ? [symbols] : []), ...symbolPaths],
  };
}

async function folderOf(program: string): Promise<string> {
  const found = await stat(program).catch(() => undefined);
  if (!found) throw new RingsideError("FILE_NOT_FOUND", `The program ${program} does not exist.`);
  return found.isDirectory() ? program : dirname(program);
}

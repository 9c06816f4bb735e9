// The engine lists all the `let`s of a Rust function, also those that are shadowed or still to come.
import type { StackVariable } from "../../../../formats/pdb/locals.ts";
import type { EngineLocal } from "../../protocol/addon.ts";

const hasPlace = ({ address, bytes, text }: EngineLocal) =>
  address !== undefined || bytes !== undefined || text?.startsWith("<") === false;

/** Those that the source can name here. Where the PDB does not tell namesakes apart, all of them stay. */
export async function nameableLocals(all: EngineLocal[], declared: () => Promise<StackVariable[]>) {
  const live = all.filter((local) => local.isArgument || hasPlace(local));
  if (new Set(live.map(({ name }) => name)).size === live.length) return live;
  const variables = await declared();
  return live.filter((local) => {
    const namesakes = live.filter(({ name }) => name === local.name);
    const offsets = variables.filter(({ name }) => name === local.name).map(({ offset }) => BigInt(offset));
    const isLatest = ({ address }: EngineLocal) => {
      const base = address === undefined ? undefined : address - (offsets.at(-1) ?? 0n);
      return base !== undefined && offsets.every((offset) => namesakes.some((one) => one.address === base + offset));
    };
    return offsets.length !== namesakes.length || isLatest(local) || !namesakes.some(isLatest);
  });
}

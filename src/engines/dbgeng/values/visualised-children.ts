import type { Child, Children, Rendered } from "./children.ts";
import { MORE, mayHaveChildren, memberOf, RAW_VIEW, type Row, rowsIn, textIn } from "./dx.ts";
import { LISTED, shorten } from "./preview.ts";
import type { Visualisers } from "./visualisers.ts";

/** Items can only be counted by visiting them, and a list may be a ring. */
const MAX_ITEMS = 10_000;
/** Each level down makes the expression longer. */
const MAX_EXPRESSION_CHARACTERS = 8000;
const STALLED = "<the visualiser took too long>";

/** What `dx` shows under an object: the raw view, a visualiser's named items, then its numbered ones. */
export async function visualisedChildren(visualisers: Visualisers, owner: string, raw?: Child): Promise<Children> {
  const counted = await visualisers.dx(`-r0 ${owner}.Take(${MAX_ITEMS + 1}).Count(),d`);
  const listed = counted === undefined ? undefined : await visualisers.dx(`-r1 ${owner},[1]d`);
  const found = Number(textIn(counted ?? "")) || 0;
  const items = listed === undefined ? 0 : Math.min(found, MAX_ITEMS);
  const rows = rowsIn(listed ?? "");

  const rendered = (row: Row, expression: string | undefined): Rendered => {
    const opens = expression && expression.length < MAX_EXPRESSION_CHARACTERS && mayHaveChildren(row);
    const object = row.type?.endsWith("*") ? `(*${expression})` : `${expression}`;
    return {
      name: row.name,
      type: row.type,
      text: shorten(row.text ?? "{...}", LISTED.text),
      open: opens ? () => visualisedChildren(visualisers, object) : undefined,
    };
  };
  const hasRawView = rows.some(({ name }) => name === RAW_VIEW);
  const rawView = raw ?? (hasRawView ? { name: "[raw]", text: "{...}", open: rawMembers } : undefined);
  async function rawMembers(): Promise<Children> {
    const members = rowsIn((await visualisers.dx(`-r1 -nv ${owner},d`)) ?? "");
    return listOf(members.map((row) => rendered(row, memberOf(owner, row.name))));
  }
  // The listing ends with the first numbered item.
  const named = rows.filter(({ name }) => name !== RAW_VIEW && name !== MORE).slice(0, found > 0 ? -1 : undefined);
  const head = [...(rawView ? [rawView] : []), ...named.map((row) => rendered(row, memberOf(owner, row.name)))];
  const cut = listed === undefined ? STALLED : found > items ? `<only the first ${MAX_ITEMS} are shown>` : undefined;

  let stalled = false;
  async function item(index: number): Promise<Rendered> {
    const output = await visualisers.dx(`-r1 ${owner}.Skip(${index}).Take(1),d`, () => !stalled);
    stalled ||= output === undefined;
    const [row] = rowsIn(output ?? "");
    if (row) return rendered(row, `${owner}.Skip(${index}).First()`);
    return { name: `[${index}]`, text: output === undefined ? STALLED : "<unreadable>" };
  }
  return {
    total: head.length + items + (cut ? 1 : 0),
    at: async (index) =>
      head[index] ?? (index - head.length < items ? item(index - head.length) : { name: MORE, text: cut ?? "" }),
  };
}

function listOf(children: Child[]): Children {
  return { total: children.length, at: async (index) => children[index] as Child };
}

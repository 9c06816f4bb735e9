import { mostDerived } from "./dynamic-type.ts";
import { LISTED, pairOf, preview, shorten } from "./preview.ts";
import type { ValueReader } from "./reader.ts";
import { isCharacter } from "./scalars.ts";
import type { Child, Children, OpenChildren, Rendered, Value } from "./value.ts";
import { viewOf, whyUnreadable } from "./views/index.ts";
import type { Items } from "./views/view.ts";
import {
  MORE,
  mayHaveChildren,
  memberOf,
  RAW_VIEW,
  type Row,
  rowsIn,
  textIn,
  type Visualisers,
} from "./visualisers.ts";

/** Items can only be counted by visiting them, and a list may be a ring. */
const MAX_ITEMS = 10_000;
/** Each level down makes the expression longer. */
const MAX_EXPRESSION_CHARACTERS = 8000;
const MAX_WRAPPERS = 8;
const STALLED = "<the visualiser took too long>";

/** A value's parts, or undefined where its preview says all. A pointer to a struct has the struct's members. */
export async function childrenOf(reader: ValueReader, parent: Value, depth = 0): Promise<OpenChildren | undefined> {
  const pointee = parent.type.kind === "pointer" ? await reader.pointee(parent) : parent;
  if (!pointee || pointee.type.kind === "opaque" || pointee.type.kind === "function") return undefined;
  const isPointee = pointee !== parent;
  if (isPointee && (isCharacter(pointee.type) || (await reader.bytes(pointee, 1)).length === 0)) return undefined;
  const value = isPointee ? await mostDerived(reader, { ...pointee, raw: parent.raw }) : parent;

  const view = depth < MAX_WRAPPERS ? await viewOf(reader, value) : undefined;
  if (view?.kind === "holder") return view.held && childrenOf(reader, view.held, depth + 1);
  if (view?.kind === "pointer") return childrenOf(reader, view.pointer, depth + 1);
  if (view?.kind === "variant") return childrenOf(reader, { ...view.fields, raw: true }, depth + 1);
  if (view && "size" in view) return view.size > 0 ? async () => itemsOf(reader, view) : undefined;
  const visualised = view ? undefined : await reader.visualisers.expressionOf(value);
  if (visualised)
    return () => visualisedChildren(reader.visualisers, visualised, { name: "[raw]", value: { ...value, raw: true } });
  const parts = partsOf(reader, view?.kind === "text" ? view.characters : value, isPointee);
  return parts && (async () => parts);
}

/** A map's items are named after their keys. */
function itemsOf(reader: ValueReader, { kind, size, at }: Items): Children {
  const read = async (index: number): Promise<Child> => {
    const item = await at(index);
    const [key, value] = kind === "map" ? await pairOf(reader, item) : [];
    return key && value
      ? { name: `[${await preview(reader, key, LISTED, 1)}]`, value }
      : { name: `[${index}]`, value: item };
  };
  return {
    total: size,
    at: (index) =>
      read(index).catch((error: unknown) => ({ name: `[${index}]`, text: whyUnreadable(error), isLast: true })),
  };
}

function partsOf(reader: ValueReader, whole: Value, isPointee: boolean): Children | undefined {
  const { type } = whole;
  if (type.kind === "array" && type.count > 0) {
    const element = (index: number) => reader.part(whole, index * type.element.size, type.element);
    return { total: type.count, at: async (index) => ({ name: `[${index}]`, value: element(index) }) };
  }
  if (type.kind === "struct" && type.members.length > 0)
    return {
      total: type.members.length,
      async at(index) {
        const member = type.members[index];
        if (!member) throw new RangeError(`No member ${index}`);
        return {
          name: member.isBase ? `(base) ${member.name}` : member.name,
          value: await reader.member(whole, member),
        };
      },
    };
  if (isPointee && type.kind === "pointer") return { total: 1, at: async () => ({ name: "*", value: whole }) };
  return undefined;
}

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

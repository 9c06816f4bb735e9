// Rust's values, read back from what the toolchain's printers show in LLDB and gdb.
import type { FrameRef, Variable } from "../../../target/model.ts";
import { NotKnown, noItems, noLength, noVariable, type Plain, type RustValues } from "../../common/rust/evaluation.ts";
import { unescaped } from "../../common/rust/syntax.ts";
import type { Values } from "../client/values.ts";

const MAX_FIELDS = 500;
const ADDRESS = /^0x[\da-f]+ /;
const SEQUENCE = /^(?:[&*](?:mut |const )?)*(?:\[|(?:\w+::)+(?:Vec|VecDeque)<)|\[\d+\]$/;
const WRAPPER = /^(?:[&*](?:mut |const )?)*(?:\w+::)+(?:Rc|Arc)</;

export class PrintedValues implements RustValues<Variable> {
  #locals: Promise<Variable[]> | undefined;

  constructor(
    private readonly values: Values,
    private readonly place: FrameRef,
  ) {}

  async variable(name: string): Promise<Variable> {
    this.#locals ??= this.values.locals(this.place);
    // Of those that shadow one another, LLDB lists each with its line, the innermost last.
    const found = (await this.#locals).findLast((local) => local.name.replace(/ @ .*/, "") === name);
    if (!found) throw noVariable(name);
    return found;
  }

  /** The debuggers go through references themselves. */
  async dereference(value: Variable): Promise<Variable> {
    return WRAPPER.test(value.type ?? "") ? this.field(value, "value") : value;
  }

  async field(owner: Variable, name: string): Promise<Variable> {
    const { variables } = await this.#children(owner, 0, MAX_FIELDS);
    const found = variables.find((child) => child.name === name || child.name === `__${name}`);
    if (found) return found;
    const [only] = variables;
    if (only && variables.length === 1 && only.name.startsWith("*")) return this.field(only, name);
    throw new NotKnown(`${owner.name} has no field ${name}.`, true);
  }

  async item(owner: Variable, at: number): Promise<Variable | undefined> {
    if (!SEQUENCE.test(owner.type ?? "")) throw noItems();
    return (await this.#children(owner, at, 1)).variables[0];
  }

  async length(owner: Variable): Promise<bigint> {
    const shown = owner.value.replace(ADDRESS, "");
    const size = /^(?:[^{"]*\()?size=(\d+)/.exec(shown)?.[1] ?? /\[(?:.*; )?(\d+)\]$/.exec(owner.type ?? "")?.[1];
    if (size !== undefined) return BigInt(size);
    const value = shown.startsWith('"') ? plain(owner) : undefined;
    if (typeof value === "string") return BigInt(Buffer.byteLength(value));
    if (!SEQUENCE.test(owner.type ?? "")) throw noLength(owner.name);
    return BigInt((await this.#children(owner, 0, 1)).total);
  }

  plain = async (value: Variable) => plain(value);

  describe = async (value: Variable) => value;

  async #children({ handle }: Variable, offset: number, count: number) {
    return handle === undefined ? { variables: [], total: 0 } : this.values.children(handle, offset, count);
  }
}

/** Reads a value as the debugger shows it. */
function plain(value: Variable): Plain<Variable> {
  const shown = value.value.replace(ADDRESS, "");
  if (/^(?:true|false)$/.test(shown)) return shown === "true";
  const [, digits, point = digits] = /^(-?\d+)(?: '.+')?$|^U\+(0x[\da-f]+) /.exec(shown) ?? [];
  if (point !== undefined) return /^(?:f32|f64|float|double)$/.test(value.type ?? "") ? Number(point) : BigInt(point);
  if (/^-?\d+(?:\.\d+)?(?:e[-+]?\d+)?$/i.test(shown)) return Number(shown);
  const character = /^'(.+)'$/.exec(shown)?.[1];
  if (character) return BigInt.asIntN(/^(?:signed )?char$/.test(value.type ?? "") ? 8 : 32, codeOf(character));
  if (/^".*"$/s.test(shown)) return shown.slice(1, -1);
  if (shown.startsWith('"')) throw new NotKnown(`${value.name} is too long for the debugger to read whole.`);
  const [, variant, inTuple, inStruct] =
    /^(?:[^({"]*::)?([A-Z]\w*)(?:\((.*)\)| ?(\{.*\}))?$/s.exec(withoutTypes(shown)) ?? [];
  if (!variant) throw new NotKnown(`${value.name} is ${shown}, which cannot be compared.`, true);
  // gdb escapes a string in there, and LLDB does not.
  const payload = inTuple?.includes("\\") ? `(${inTuple})` : (inTuple ?? inStruct);
  return {
    variant,
    payload: payload === undefined ? undefined : { place: { name: `the value in ${variant}`, value: payload } },
  };
}

const codeOf = (character: string) => BigInt(unescaped(character).codePointAt(0) ?? 0);

/** A type's arguments may hold brackets of their own. */
function withoutTypes(shown: string): string {
  const shorter = shown.replace(/^([\w:]*(?:<[^<>"]*)*)<[^<>"]*>/, "$1");
  return shorter === shown ? shown : withoutTypes(shorter);
}

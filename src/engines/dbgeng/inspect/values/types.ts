import type { EngineType, ResultType, TypeRef } from "../../protocol/addon.ts";
import type { Debuggee } from "../debuggee.ts";

export interface Member extends TypeRef {
  name: string;
  offset: number;
  isBase: boolean;
  bits?: { first: number; count: number };
}

export type Type = { name: string; size: number } & (
  | { kind: "integer"; signed: boolean; character: boolean }
  | { kind: "bool" | "float" | "function" | "opaque" }
  | { kind: "enum"; constants: { name: string; value: bigint }[] }
  | { kind: "pointer"; target: Type; reference: boolean }
  | { kind: "array"; element: Type; count: number }
  /** Members are looked up when needed, since a struct may point to itself. */
  | {
      kind: "struct";
      module: bigint;
      members: Member[];
      traits?: EngineType["traits"];
      constants?: Map<string, bigint>;
    }
);

const TAG = { struct: 11, enum: 12, function: 13, pointer: 14, array: 15, base: 16, typedef: 17 } as const;
/** A hostile PDB can make a type its own element. */
const MAX_NESTING = 32;

const GNU_STRING = /^std::__cxx11::basic_string<.*>$/;
const GNU_STRING_BUFFER = 16;
// biome-ignore format: a table
const BASIC_SIZES: Record<string, number> = {
  bool: 1, char: 1, char8_t: 1, short: 2, wchar_t: 2, char16_t: 2, char32_t: 4, int: 4, long: 4, float: 4, double: 8,
  "long long": 8, __int64: 8, void: 0,
};

const INTEGER_NAMES: Record<number, string> = { 1: "char", 2: "short", 4: "int", 8: "long long", 16: "__int128" };
/** By DIA's BasicType, those whose name does not depend on their size. */
const BASIC_NAMES: Record<number, string> = {
  1: "void",
  2: "char",
  3: "wchar_t",
  10: "bool",
  13: "long",
  14: "unsigned long",
  31: "HRESULT",
  32: "char16_t",
  33: "char32_t",
  34: "char8_t",
};

function basicName({ baseType = 0, size }: EngineType): string {
  if (baseType === 6) return INTEGER_NAMES[size] ?? "int";
  if (baseType === 7) return `unsigned ${INTEGER_NAMES[size] ?? "int"}`;
  if (baseType === 8) return size === 4 ? "float" : "double";
  return BASIC_NAMES[baseType] ?? "void";
}

export function basicType(name: string, size: number): Type {
  if (name === "bool") return { kind: "bool", name, size };
  if (/^(?:float|double)$/.test(name)) return { kind: "float", name, size };
  if (name === "void" || size === 0) return { kind: "opaque", name, size };
  const character = /char/.test(name) && name !== "unsigned char";
  return { kind: "integer", name, size, signed: !/^unsigned|wchar|char\d/.test(name), character };
}

export function pointerTo(target: Type, size: number, reference = false): Type {
  const name = `${target.name}${target.kind === "pointer" ? "" : " "}${reference ? "&" : "*"}`;
  return { kind: "pointer", name, size, target, reference };
}

export function arrayOf(element: Type, count: number): Type {
  // int[2] of int[3] is int[2][3].
  const name = element.name.replace(/(?:\[\d+\])*$/, (dimensions) => `[${count}]${dimensions}`);
  return { kind: "array", name, size: element.size * count, element, count };
}

/** The layouts of types, read once from the PDBs. */
export class TypeTable {
  readonly #described = new Map<string, Promise<EngineType>>();
  readonly #found = new Map<string, Promise<number | undefined>>();
  #generation = 0;

  constructor(private readonly debuggee: Debuggee) {}

  async get({ module, type: id }: TypeRef, depth = 0): Promise<Type> {
    const described = await this.#describe(module, id);
    const { name = "", size, tag } = described;
    if (depth > MAX_NESTING) return { kind: "opaque", name, size };
    const inner = () => this.get({ module, type: described.inner ?? 0 }, depth + 1);
    switch (tag) {
      case TAG.base:
        return basicType(basicName(described), size);
      case TAG.typedef:
        return inner();
      case TAG.pointer:
        return pointerTo(await inner(), size, described.isReference);
      case TAG.array:
        return arrayOf(await inner(), described.count ?? 0);
      case TAG.function:
        return { kind: "function", name: "function", size };
      case TAG.enum:
        return { kind: "enum", name, size, constants: constantsOf(described) };
      case TAG.struct:
        return {
          kind: "struct",
          name,
          // Clang only declares libstdc++'s string, which the library itself instantiates.
          size: size || (GNU_STRING.test(name) ? 2 * this.debuggee.machine.pointerSize + GNU_STRING_BUFFER : 0),
          module,
          members: membersOf(described, module),
          traits: described.traits,
          constants: new Map(
            described.members.flatMap(({ name = "", constant }) => (constant === undefined ? [] : [[name, constant]])),
          ),
        };
      default:
        return basicType(name || "void", size);
    }
  }

  /** By a name as it stands in the name of a template's instance. */
  async named(module: bigint, written: string, depth = 0): Promise<Type | undefined> {
    const name = written.replace(/^(?:const |volatile |enum )+|(?: ?\b(?:const|volatile))+ *$/g, "").trim();
    if (name.endsWith("*") && depth < MAX_NESTING) {
      const target = await this.named(module, name.slice(0, -1), depth + 1);
      return pointerTo(target ?? basicType("void", 0), this.debuggee.machine.pointerSize);
    }
    const basic = name.replace(/^(?:un)?signed /, "");
    if (Object.hasOwn(BASIC_SIZES, basic)) return basicType(name, BASIC_SIZES[basic] ?? 0);
    this.#checkGeneration();
    const key = `${module} ${name}`;
    const finding = this.#found.get(key) ?? this.debuggee.client.call("findType", { module, name });
    this.#found.set(key, finding);
    const id = await finding;
    const type = id === undefined ? undefined : await this.get({ module, type: id });
    return type?.name === name ? type : undefined;
  }

  /** What a function of this type returns. */
  async returnedBy({ module, type }: TypeRef): Promise<Type | undefined> {
    const { tag, inner } = await this.#describe(module, type);
    return tag === TAG.function && inner !== undefined ? this.get({ module, type: inner }) : undefined;
  }

  async ofResult(result: ResultType): Promise<Type> {
    if (!result.isMadeUpPointer) return this.get(result);
    return pointerTo(result.target ? await this.ofResult(result.target) : basicType("void", 0), result.size);
  }

  #describe(module: bigint, id: number): Promise<EngineType> {
    this.#checkGeneration();
    const key = `${module} ${id}`;
    const described = this.#described.get(key) ?? this.debuggee.client.call("describeType", { module, id });
    this.#described.set(key, described);
    return described;
  }

  /** Type ids last only as long as their module's symbols. */
  #checkGeneration(): void {
    const { generation } = this.debuggee.modules;
    if (this.#generation !== generation) for (const known of [this.#described, this.#found]) known.clear();
    this.#generation = generation;
  }
}

function constantsOf({ members, size }: EngineType): { name: string; value: bigint }[] {
  return members.map(({ name = "", constant = 0n }) => ({ name, value: BigInt.asUintN(8 * size, constant) }));
}

/** Static members and virtual bases have no place of their own in the object. */
function membersOf({ members }: EngineType, module: bigint): Member[] {
  return members.flatMap(({ name = "", type, offset, isBase, isVirtual, firstBit, bits }) => {
    if (type === undefined || offset === undefined || isVirtual) return [];
    const field = firstBit === undefined ? undefined : { first: firstBit, count: bits ?? 0 };
    return [{ name, module, type, offset, isBase, bits: field }];
  });
}

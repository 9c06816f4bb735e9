// Memory, registers and instructions, through commands: lldb-dap 19 has no request for most of it.
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, invalid, RingsideError } from "../../../../base/errors.ts";
import { hex } from "../../../../base/numbers.ts";
import { linuxRegion } from "../../../../formats/linux-maps.ts";
import { checkRoom } from "../../../../os/scratch.ts";
import type { Capabilities, Memory } from "../../../../target/capabilities.ts";
import { isModuleNamed, nativeNames } from "../../../../target/locations.ts";
import type { FrameRef, Instruction, NamedLocation, Register } from "../../../../target/model.ts";
import { describeRegions } from "../../../common/lists.ts";
import type { Parts } from "../../client/adapter.ts";
import { memoryOf } from "../../client/capabilities.ts";
import { command, commandOrFail, quoted } from "./commands.ts";
import { readable } from "./names.ts";

const INSTRUCTION = /^(?:->)?\s+(0x[\da-f]+)(?: <\+(\d+)>)?: +((?:[\da-f]{2} )+|0x[\da-f]+ ) *(\S.*)$/;
/** After the name may come that of a section. */
const REGION = /^\[(0x[\da-f]+)-(0x[\da-f]+)\) (\S{3})(?: (?!PT_LOAD)(.+?))?(?: ?PT_LOAD\S*)?\r?$/gm;
/** LLDB lists the gaps in this way too. */
const NO_ACCESS = 1;
const END_OF_MEMORY = 1n << 64n;
/** The module's name, and the lines up to the next match. */
const MATCH = /^ +Address: (.+?)\[0x[\da-f]+\](.*(?:\n(?! +Address: ).*)*)/gm;
const LINE_START = /^ +LineEntry: \[(0x[\da-f]+)/m;
/** Not the function's range, which may begin with a cold part. */
const SYMBOL_START = /^ +Symbol: .*range = \[(0x[\da-f]+)/m;

export function machineCapabilities(parts: Parts, scratch: string): Partial<Capabilities> {
  return {
    memory: memory(parts, scratch),
    registers: { read: (place, names) => registers(parts, place, names) },
    disassembly: {
      async read(address, count) {
        const instructions = await disassemble(parts, address, count);
        if (instructions.length > 0) return instructions;
        throw new RingsideError("MEMORY_UNAVAILABLE", `There is no code at ${hex(address)}.`, {
          next: "Check the address.",
        });
      },
    },
    async writeRegister(name, value, thread) {
      const place = { thread, frame: 0 };
      await registers(parts, place, [name]);
      await commandOrFail(parts, `register write ${name} ${hex(BigInt.asUintN(64, value))}`, place);
      parts.frames.forget();
    },
    dumps: {
      async save(path, full, call) {
        // On Linux and Windows this is the one format that LLDB writes.
        const format = process.platform === "darwin" ? "mach-o" : "minidump";
        const style = full ? "full" : "modified-memory";
        const text = `process save-core --plugin-name=${format} --style=${style} ${quoted(path)}`;
        await commandOrFail(parts, text, undefined, call);
      },
    },
  };
}

export async function disassemble(parts: Parts, address: bigint, count: number): Promise<Instruction[]> {
  const printed = await command(parts, `disassemble --bytes --force --start-address ${hex(address)} --count ${count}`);
  const instructions: Instruction[] = [];
  let symbol: string | undefined;
  for (const line of printed.split(/\r?\n/)) {
    const [, module, name] = /^([^\s`]+)`(.+):$/.exec(line) ?? [];
    if (name) symbol = `${module}!${readable(name)}`;
    const [, at, offset, bytes = "", text = ""] = INSTRUCTION.exec(line) ?? [];
    if (!at) continue;
    instructions.push({
      address: BigInt(at),
      bytes: bytes.replace(/^0x| /g, ""),
      text: text.trim().replace(/\s+/g, " "),
      symbol: symbol && offset && (offset === "0" ? symbol : `${symbol}+${hex(BigInt(offset))}`),
    });
  }
  return instructions;
}

async function registers(parts: Parts, place: FrameRef, names?: string[]): Promise<Register[]> {
  const read = async (name = "") => {
    const printed = await command(parts, `register read ${name}`, place);
    return Array.from(
      printed.matchAll(/^\s*(\w+) = (?:0x([\da-f]+)|\{(0x.*)\})/gm),
      ([, own = "", whole, bytes = ""]) => {
        const digits = whole ?? bytes.replaceAll("0x", "").split(" ").reverse().join("");
        return { name: name || own, value: BigInt(`0x${digits}`), bits: digits.length * 4 };
      },
    );
  };
  if (!names) return read();
  const found: Register[] = [];
  for (const name of names) {
    const [register] = /^\w+$/.test(name) ? await read(name) : [];
    if (!register) throw invalid(`This frame has no register ${name}.`, "debug_registers lists those that it has.");
    found.push(register);
  }
  return found;
}

function memory(parts: Parts, scratch: string): Memory {
  let reads = 0;
  const plain = memoryOf(parts, async (address, count) => {
    const file = join(scratch, `memory-${++reads}`);
    await command(
      parts,
      `memory read --force --binary --size 1 --count ${count} --outfile ${quoted(file)} ${hex(address)}`,
    );
    const bytes = await readFile(file).catch(() => Buffer.alloc(0));
    await rm(file, { force: true });
    if (bytes.length < count) await checkRoom(scratch);
    return bytes;
  });
  const regions = async () =>
    describeRegions(
      Array.from(
        (await command(parts, "memory region --all")).matchAll(REGION),
        ([, low = "", high = "", access = "", name]) => linuxRegion(BigInt(low), BigInt(high), access, name),
      ).filter(({ protect, name }) => name ?? protect !== NO_ACCESS),
    );
  return {
    regions: async () => ({ regions: await regions() }),
    read: plain.read,
    locate: (location) => locate(parts, location),
    // An array or a structure stands for where it is.
    resolve: (expression, place, mayExecute) =>
      plain.resolve(expression, place, mayExecute).catch((error: unknown) => {
        const hasValue = hasCode(error, "EVALUATION_FAILED") && !error.detail;
        return hasValue ? plain.resolve(`&(${expression})`, place, mayExecute) : Promise.reject(error);
      }),
    async find(pattern, { start, size }, limit, call) {
      const end = size === undefined ? END_OF_MEMORY : start + size;
      const matches: bigint[] = [];
      for (const region of (await regions()).filter(({ readable }) => readable)) {
        const skipped = region.base - start;
        const from = start + (skipped > 0n ? skipped : 0n);
        // A match may reach into the next region.
        const reach = region.base + region.size + BigInt(pattern.length - 1);
        const length = (reach < end ? reach : end) - from;
        if (length > 0n && matches.length < limit)
          matches.push(...(await plain.find(pattern, { start: from, size: length }, limit - matches.length, call)));
      }
      return matches;
    },
  };
}

export async function locate(parts: Parts, at: NamedLocation): Promise<bigint | undefined> {
  const wanted = at.kind === "function" ? at.module : undefined;
  const { modules = [] } = await parts.connection.request("modules", {});
  const loaded = modules.filter(({ name, addressRange }) => addressRange && isModuleNamed(name, wanted ?? name));
  if (loaded.length === 0) return undefined;
  const queries =
    at.kind === "line"
      ? [`--file ${quoted(at.file)} --line ${at.line}`]
      : nativeNames(at.name).map((name) => `--name ${quoted(name)}`);
  for (const query of queries) {
    const matches = [...(await command(parts, `image lookup --verbose ${query}`)).matchAll(MATCH)]
      .filter(([, module]) => loaded.some(({ name }) => name === module))
      .map(([, , text = ""]) => ({ text, isEntry: at.kind === "function" && !text.includes(" [inlined] ") }));
    const best = matches.find(({ isEntry }) => isEntry) ?? matches[0];
    const address = best && (best.isEntry ? SYMBOL_START : LINE_START).exec(best.text)?.[1];
    if (address) return BigInt(address);
  }
  return undefined;
}

export async function recordedFiles(parts: Parts, name: string): Promise<string[]> {
  const printed = await command(parts, `image dump line-table ${quoted(name)}`);
  const paths = Array.from(printed.matchAll(/^Line table for (.+) in `/gm), ([, path = ""]) => path);
  return [...new Set(paths)];
}

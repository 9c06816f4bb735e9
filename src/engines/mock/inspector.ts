// Reads and changes a stopped machine.
import { evaluationFailed, invalid, RingsideError } from "../../base/errors.ts";
import { hex } from "../../base/numbers.ts";
import type { AddressSpace } from "../../target/capabilities.ts";
import type { Frame, FrameRef, Instruction, Module, Register, Variable } from "../../target/model.ts";
import { noSuchThread } from "../common/replies.ts";
import { type Evaluator, numberOf, type Value } from "./evaluator.ts";
import { CODE, frameAt, instructionAt, MODULE_BASES, MODULE_SIZE, STEP_SIZE } from "./image.ts";
import type { Machine, Processor, RegisterName, Registers } from "./machine.ts";
import { REGISTERS, registerNamed } from "./machine.ts";
import { AccessViolation } from "./memory.ts";
import { PROGRAM } from "./order.ts";
import { type AddressSpaces, NT } from "./spaces.ts";
import { ExpressionError, parse } from "./syntax.ts";
import { narrow, WORD } from "./types.ts";
import { Values } from "./values.ts";

export class Inspector {
  readonly values: Values;

  constructor(
    readonly machine: Machine,
    /** Only a kernel has more than one. */
    readonly spaces?: AddressSpaces,
  ) {
    this.values = new Values(machine.memory);
  }

  thread(id: number): Processor {
    const thread = this.machine.threads.find((candidate) => candidate.id === id);
    if (!thread) throw noSuchThread(id);
    return thread;
  }

  frames(thread: number): Frame[] {
    return this.machine.unwind(this.thread(thread)).map(({ rip }, index) => frameAt(rip, index > 0));
  }

  locals(place: FrameRef): Variable[] {
    const frame = this.frame(place);
    if (CODE.get(frame.rip)?.routine.line === undefined) return [];
    return this.values.list([...this.machine.variables(frame)]);
  }

  evaluate(expression: string, place: FrameRef): Variable {
    return this.using(place, (evaluator) => this.values.describe(expression, evaluator.evaluate(expression)));
  }

  evaluateCondition(condition: string, place: FrameRef): boolean {
    return this.using(place, (evaluator) => numberOf(evaluator.evaluate(condition), this.machine.memory) !== 0n);
  }

  assign(name: string, value: string, place: FrameRef): Variable {
    return this.using(place, (evaluator) => this.values.describe(name, evaluator.assign(parse(name), parse(value))));
  }

  /** A pointer, register or number stands for its value; any other variable for its own place. */
  extent(expression: string, place: FrameRef): { address: bigint; size: number } {
    return this.using(place, (evaluator) => {
      const value: Value = evaluator.evaluate(expression);
      if ("address" in value && value.type.kind !== "pointer") return { address: value.address, size: value.type.size };
      const address = narrow(numberOf(value, this.machine.memory), WORD);
      return { address, size: value.type.kind === "pointer" ? value.type.to.size : 1 };
    });
  }

  /** Like `extent`, except that a pointer variable means the variable itself. */
  watched(expression: string, place: FrameRef): { address: bigint; size: number } {
    const value = this.using(place, (evaluator) => evaluator.evaluate(expression));
    return "address" in value ? { address: value.address, size: value.type.size } : this.extent(expression, place);
  }

  modules(): Module[] {
    const modules = this.machine.modules.map(
      (name): Module => ({
        name,
        path: `C:\\mock\\${name}`,
        base: MODULE_BASES.get(name),
        size: MODULE_SIZE,
        symbols: name === PROGRAM ? "loaded" : "exports",
        notes: [],
      }),
    );
    return this.spaces ? [{ ...NT, symbols: "none", notes: [] }, ...modules] : modules;
  }

  registers(place: FrameRef, names: readonly string[] = REGISTERS): Register[] {
    const frame = this.frame(place);
    return names.map(register).map((name) => ({ name, value: frame[name], bits: 64 }));
  }

  setRegister(name: string, value: bigint, thread: number): void {
    this.thread(thread).registers[register(name)] = narrow(value, WORD);
  }

  read(address: bigint, size: number, space: AddressSpace = {}): Buffer {
    return Buffer.from(this.mapped(address, size, 1, space));
  }

  write(address: bigint, bytes: Uint8Array, space: AddressSpace = {}): void {
    this.mapped(address, bytes.length, bytes.length, space).set(bytes);
  }

  disassemble(address: bigint, count: number): Instruction[] {
    const size = Number(STEP_SIZE);
    const bytes = this.read(address, count * size);
    return Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
      instructionAt(address + BigInt(index * size), bytes.subarray(index * size, (index + 1) * size)),
    );
  }

  private mapped(address: bigint, size: number, least: number, space: AddressSpace): Buffer {
    const bytes = (this.spaces?.select(space) ?? this.machine.memory).view(address, size);
    if (bytes.length >= least) return bytes;
    throw new RingsideError("MEMORY_UNAVAILABLE", `Nothing is mapped at ${hex(address + BigInt(bytes.length))}.`, {
      next: "Take an address from a pointer, a register or debug_modules.",
    });
  }

  private frame({ thread, frame }: FrameRef): Registers {
    const registers = this.machine.unwind(this.thread(thread))[frame];
    if (!registers) throw new RingsideError("NO_SUCH_FRAME", `Thread ${thread} has no frame ${frame}.`);
    return registers;
  }

  private using<T>(place: FrameRef, work: (evaluator: Evaluator) => T): T {
    const evaluator = this.machine.evaluator(this.frame(place), this.thread(place.thread).registers);
    try {
      return work(evaluator);
    } catch (error) {
      if (!(error instanceof ExpressionError || error instanceof AccessViolation)) throw error;
      throw evaluationFailed(error.message);
    }
  }
}

function register(name: string): RegisterName {
  const known = registerNamed(name);
  if (known) return known;
  throw invalid(`There is no register ${name}.`, `Name one of ${REGISTERS.join(", ")}.`);
}

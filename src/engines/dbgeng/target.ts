import type { Commands, Disassembly, Memory, Registers } from "../../debugger/abilities.ts";
import type { Effect } from "../../debugger/effects.ts";
import type { Disposition, Place, Stack, TargetState } from "../../debugger/model.ts";
import type { Target, TargetInfo, TargetListener } from "../../debugger/target.ts";
import type { Job } from "../../platform/job.ts";
import { commandsOf } from "./commands.ts";
import type { Debuggee } from "./debuggee.ts";
import { expressionEffects } from "./guard/expression.ts";
import { disassemblyOf, memoryOf, registersOf } from "./native-view.ts";
import { SourceChecksums } from "./source-checksums.ts";
import { Stacks } from "./stack/stacks.ts";
import type { ThreadTable } from "./threads.ts";
import { Variables } from "./values/variables.ts";

/** What every DbgEng target does while it is stopped. */
export abstract class DbgEngTarget implements Target {
  abstract readonly info: TargetInfo;
  state: TargetState = { kind: "waiting" };
  readonly memory: Memory;
  readonly registers: Registers;
  readonly disassembly: Disassembly;
  commands: Commands;
  protected readonly debuggee: Debuggee;
  protected readonly threadTable: ThreadTable;
  protected readonly stacks: Stacks;
  protected readonly variables: Variables;
  protected readonly listener: TargetListener;
  readonly #checksums = new SourceChecksums();

  constructor(debuggee: Debuggee, threads: ThreadTable, listener: TargetListener) {
    this.debuggee = debuggee;
    this.threadTable = threads;
    this.listener = listener;
    this.stacks = new Stacks(debuggee, threads);
    this.variables = new Variables(debuggee, this.stacks);
    this.memory = memoryOf(debuggee, this.variables);
    this.registers = registersOf(debuggee, this.stacks);
    this.disassembly = disassemblyOf(debuggee, threads);
    this.commands = commandsOf(debuggee, this.stacks);
    debuggee.link.host.onLost = () => this.enter({ kind: "failed", cause: "the engine's host process died" });
  }

  abstract advice(): string[];
  abstract close(disposition: Disposition): Promise<string>;

  threads() {
    return this.threadTable.list();
  }

  async stack(thread: number, limit: number, job: Job): Promise<Stack> {
    const stack = await this.stacks.read(thread, limit, job);
    let awaitsSymbols = false;
    for (const { address, source } of stack.frames) {
      const found = address === undefined ? undefined : this.debuggee.modules.at(address)?.found;
      awaitsSymbols ||= found?.pending === true;
      if (source && found?.pdb) this.#checksums.note(source.file, found.pdb);
    }
    return { ...stack, awaitsSymbols };
  }

  sourceChecksum(file: string) {
    return this.#checksums.of(file);
  }

  locals(place: Place) {
    return this.variables.locals(place);
  }

  children(handle: number, offset: number, count: number) {
    return this.variables.children(handle, offset, count);
  }

  expressionEffects(expression: string): Effect[] {
    return expressionEffects(expression);
  }

  evaluate(expression: string, place: Place) {
    return this.variables.evaluate(expression, place);
  }

  async holds(condition: string, place: Place) {
    return (await this.variables.numberOf(condition, place)) !== 0n;
  }

  modules() {
    return this.debuggee.modules.describe();
  }

  protected enter(state: TargetState): void {
    this.state = state;
    this.listener.stateChanged(state);
  }
}

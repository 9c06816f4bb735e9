import type { Abilities } from "../../../debugger/abilities.ts";
import type { Disposition, Place, TargetState } from "../../../debugger/model.ts";
import type { Target, TargetInfo, TargetListener } from "../../../debugger/target.ts";
import { RingsideError } from "../../../errors.ts";
import type { Job } from "../../../platform/job.ts";
import { expressionEffects } from "../guard/expression.ts";
import type { Link } from "../link.ts";
import type { ConnectedKernel } from "./connected.ts";
import { releaseKernel } from "./release.ts";

/** Stands for a kernel from before it answers, and passes everything on to it afterwards. */
export class AwaitedKernel implements Target {
  readonly memory = this.#later("memory");
  readonly registers = this.#later("registers");
  readonly disassembly = this.#later("disassembly");
  readonly commands = this.#later("commands");
  readonly writes = this.#later("writes");
  readonly dumps = this.#later("dumps");
  readonly execution: Abilities["execution"] | undefined;
  readonly breakpoints: Abilities["breakpoints"] | undefined;
  closing = false;
  readonly #link: Link;
  readonly #info: TargetInfo;
  readonly #listener: TargetListener;
  #state: TargetState = { kind: "waiting" };
  #connected: ConnectedKernel | undefined;

  constructor(link: Link, info: TargetInfo, listener: TargetListener, controllable: boolean) {
    this.#link = link;
    this.#info = info;
    this.#listener = listener;
    if (!controllable) return;
    const execution = this.#later("execution");
    this.breakpoints = this.#later("breakpoints");
    this.execution = {
      resume: (...request) => execution.resume(...request),
      step: (...request) => execution.step(...request),
      // A kernel is halted as soon as it answers.
      pause: async () => this.#connected?.execution?.pause(),
    };
  }

  get info(): TargetInfo {
    return this.#connected?.info ?? this.#info;
  }

  get state(): TargetState {
    return this.#state.kind === "failed" ? this.#state : (this.#connected?.state ?? this.#state);
  }

  connect(kernel: ConnectedKernel): void {
    this.#connected = kernel;
  }

  fail(cause: string): void {
    if (this.closing || this.state.kind === "failed") return;
    this.#state = { kind: "failed", cause };
    this.#listener.stateChanged(this.#state);
  }

  threads = () => this.#kernel.threads();
  stack = (thread: number, limit: number, job: Job) => this.#kernel.stack(thread, limit, job);
  locals = (place: Place) => this.#kernel.locals(place);
  children = (handle: number, offset: number, count: number) => this.#kernel.children(handle, offset, count);
  expressionEffects = expressionEffects;
  evaluate = (expression: string, place: Place) => this.#kernel.evaluate(expression, place);
  holds = (condition: string, place: Place) => this.#kernel.holds(condition, place);
  modules = () => this.#kernel.modules();
  sourceChecksum = (file: string) => this.#kernel.sourceChecksum(file);
  advice = () => this.#connected?.advice() ?? [];

  close(disposition: Disposition): Promise<string> {
    this.closing = true;
    return this.#connected?.close(disposition) ?? releaseKernel(this.#link, disposition, this.state);
  }

  get #kernel(): ConnectedKernel {
    if (this.#connected) return this.#connected;
    throw new RingsideError("NOT_STOPPED", "The kernel has not answered yet.", {
      next: "Start the machine with kernel debugging on, and call debug_wait.",
    });
  }

  /** An ability that is known now and usable once the kernel has answered. */
  #later<Name extends keyof Abilities>(name: Name): Abilities[Name] {
    const get = (_: unknown, member: string | symbol) => {
      const abilities: Partial<Abilities> = this.#kernel;
      return Reflect.get(abilities[name] ?? {}, member);
    };
    return new Proxy({}, { get }) as Abilities[Name];
  }
}

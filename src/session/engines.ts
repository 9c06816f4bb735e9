import { existsSync } from "node:fs";
import type { CallContext } from "../base/async.ts";
import { invalid, RingsideError, unsupported } from "../base/errors.ts";
import {
  type EngineDescriptor,
  type EngineSettings,
  ForAnotherEngine,
  type FoundDebugger,
} from "../target/descriptor.ts";
import { isBareAttach, type Launches, type LaunchRequest, type OpenRequest } from "../target/requests.ts";
/** The engines, in the order in which they are offered a request, with the operator's settings. */
export class Engines {
  /** Those that can be opened. */
  readonly active: readonly EngineDescriptor[];

  /** A `simulator` takes every request, whatever engine is named. */
  constructor(
    /** Also those that a simulator replaces, whose names and launch.json types still count. */
    readonly all: readonly EngineDescriptor[],
    readonly settings: EngineSettings,
    private readonly simulator?: EngineDescriptor,
  ) {
    this.active = simulator ? [simulator] : all;
  }

  get simulated(): boolean {
    return this.simulator !== undefined;
  }

  named(name: string | undefined): EngineDescriptor | undefined {
    return this.active.find((engine) => engine.name === name);
  }

  /** Fills the engines' names into a tool's description. */
  withNames(text: string): string {
    const names = (attachOnly: boolean) =>
      this.all.flatMap((one) => (!!one.attachOnly === attachOnly ? one.name : [])).join(", ");
    const runners = this.all.flatMap(({ testRunners }) => testRunners?.names ?? []).join(", ");
    return text
      .replaceAll("{engines}", names(false))
      .replaceAll("{attachOnly}", names(true))
      .replaceAll("{testRunners}", runners);
  }

  /** The debuggers found running, which are not sessions until they are joined. */
  async discover(): Promise<(FoundDebugger & { engine: string })[]> {
    const found = this.active.map(async ({ name, discover }) =>
      ((await discover?.()) ?? []).map((one) => ({ ...one, engine: name })),
    );
    return (await Promise.all(found)).flat();
  }

  /** The engine that the caller named, or else the first that claims the request. */
  async choose(request: OpenRequest): Promise<EngineDescriptor> {
    const named = this.simulator ?? this.named(request.engine) ?? this.#forTests(request);
    if (named) return named;
    const next = `The engines are: ${this.active.map(({ name }) => name).join(", ")}.`;
    if (request.engine !== undefined) throw invalid(`There is no engine named ${request.engine}.`, next);
    let missing: EngineDescriptor | undefined;
    for (const engine of this.active) {
      if (!(await engine.claims(request, this.settings))) continue;
      if ((await engine.isInstalled?.(this.settings)) ?? true) return engine;
      missing ??= engine;
    }
    // Its own error says how to get it.
    if (missing) return missing;
    throw unclaimed(request, next);
  }

  /** Builds what a launch asks to have built, and finds the programs that it stands for. A simulation runs nothing. */
  async launchesOf({ prepare, ...request }: LaunchRequest, call: CallContext): Promise<Launches> {
    const itself: Launches = { requests: [request] };
    if (this.simulated) return itself;
    if (prepare) return prepare(request, call);
    if (request.form !== "test") return itself;
    const runners = this.#forTests(request)?.testRunners;
    if (runners?.command) return (await runners.split?.(request, call)) ?? itself;
    return (await (await import("../runners/native-tests.ts")).nativeTestLaunches(request, call)) ?? itself;
  }

  /** Runs `use` on the chosen engine, and on another if that one passes the request on. */
  async withChosen<T>(request: OpenRequest, use: (engine: EngineDescriptor) => Promise<T>): Promise<T> {
    return use(await this.choose(request)).catch((error: unknown) => {
      const other = error instanceof ForAnotherEngine && request.engine === undefined && this.named(error.engine);
      if (other) return use(other);
      throw error;
    });
  }

  #forTests(request: OpenRequest): EngineDescriptor | undefined {
    if (request.kind !== "launch" || request.form !== "test") return undefined;
    const name = request.program.replace(/^.*[\\/]|\.(?:exe|cmd)$/gi, "").toLowerCase();
    const runners = this.active.filter(({ testRunners }) => testRunners);
    return (
      runners.find((one) => one.testRunners?.command?.test(name)) ?? runners.find((one) => !one.testRunners?.command)
    );
  }
}

function unclaimed(request: OpenRequest, engines: string): RingsideError {
  if (request.kind === "attach" && request.endpoint)
    return invalid("The address does not tell which debugger listens there.", `Give engine. ${engines}`);
  if (request.kind !== "launch" || request.form !== "program")
    return isBareAttach(request)
      ? invalid("The server's flags name no target to attach to.", "Give pid, endpoint or profile.")
      : unsupported(`No engine takes this ${request.kind} request.`, engines);
  if (!existsSync(request.program))
    return new RingsideError("FILE_NOT_FOUND", "There is no such program.", {
      detail: request.program,
      next: "Check the path, and build the program if it is compiled. PATH is not searched.",
    });
  return new RingsideError("UNSUPPORTED", "That is not a program that any engine recognises.", {
    detail: request.program,
    next: `Give an executable, a Python, JavaScript or TypeScript file, or a Go package; or give engine. ${engines} For another language, see "Other adapters" in docs/languages.md.`,
  });
}

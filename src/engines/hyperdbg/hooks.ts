import type { Hook, HookRequest, Hooks } from "../../debugger/abilities.ts";
import { hex } from "../../debugger/numbers.ts";
import { RingsideError } from "../../errors.ts";
import { hookCommand } from "./guard/hook.ts";
import type { Link } from "./link.ts";
import type { Runner } from "./runner.ts";
import { PRINTS, parseEvents } from "./text.ts";

/** Success prints nothing, so each change is judged by the list of events afterwards. */
export function machineHooks(link: Link, runner: Runner): Hooks {
  const list = async () => parseEvents((await link.query("events", PRINTS.events)).lines);

  async function add(request: HookRequest): Promise<Hook> {
    const command = hookCommand(request, { vmi: !link.halts });
    if (!link.halts && request.script === undefined)
      throw new RingsideError("INVALID_ARGUMENT", "A hook without a script halts the machine, which VMI cannot do.", {
        next: 'Give a script, such as printf("%llx\\n", @rip); and read what it prints with debug_output.',
      });
    return runner.whileHalted(async () => {
      const before = new Set((await list()).map(({ id }) => id));
      const { failure } = await link.query(command, PRINTS.nothing);
      const added = (await list()).find(({ id }) => !before.has(id));
      if (added) return added;
      throw new RingsideError("COMMAND_FAILED", "HyperDbg did not set the hook.", {
        detail: failure,
        next: "Check the address and the script. In Debugger Mode about 20 hooks can be added at one halt.",
      });
    });
  }

  async function remove(id: number): Promise<void> {
    const isListed = async () => (await list()).some((hook) => hook.id === id);
    if (!(await isListed()))
      throw new RingsideError("NO_SUCH_BREAKPOINT", `There is no hook ${id}.`, {
        next: "debug_hook with action list shows them.",
      });
    const { failure } = await link.query(`events c ${hex(id)}`, PRINTS.nothing);
    if (await isListed()) throw new RingsideError("COMMAND_FAILED", `Hook ${id} was not removed.`, { detail: failure });
  }

  return { add, list: () => runner.whileHalted(list), remove: (id) => runner.whileHalted(() => remove(id)) };
}

// What a tree of sessions does when one of its targets changes state or has a child.
import { failureText, hasCode } from "../base/errors.ts";
import { Logger } from "../base/log.ts";
import { exitCodeText } from "../base/numbers.ts";
import { clipped } from "../base/strings.ts";
import type { Disposition, TargetState } from "../target/model.ts";
import type { Target, TargetListener } from "../target/target.ts";
import { interpret } from "./interpret.ts";
import { Session } from "./session.ts";
import type { SessionTree } from "./session-tree.ts";

const MAX_CHILDREN = 64;
const MAX_COMMAND = 1000;
const log = new Logger("session");

/** What a tree needs of the list of sessions that holds it. */
export interface TreeKeeper {
  used(root: Session): void;
  /** With `sameSeries`, the series' next program; otherwise all from the start. */
  relaunch(root: Session, sameSeries: boolean): Promise<unknown>;
  close(session: Session, disposition?: Disposition): Promise<unknown>;
  /** A shutdown waits for this work. */
  track(work: () => Promise<void>): Promise<void>;
  listChanged(): void;
}

export function treeListener(
  tree: SessionTree<Session>,
  keeper: TreeKeeper,
  owner: () => Session | undefined,
): TargetListener {
  return {
    stateChanged: (state) => {
      const session = owner();
      const level = state.kind === "failed" && !session?.closed ? "error" : "debug";
      log.write(level, `${session?.id ?? "A new target"} ${stateForLog(state)}`);
      const ended = state.kind === "exited" || state.kind === "failed";
      if (!session) return;
      if (session.closed) return session.stateChanged(state);
      keeper.used(tree.root);
      if (session === tree.root && state.kind === "exited") {
        const hasNext = tree.series?.goesOn(state.code) ?? false;
        if (hasNext || tree.runs?.goesOn(tree.series?.failedCode || state.code))
          return void keeper.relaunch(session, hasNext);
      }
      if (state.kind === "stopped" && state.stop.crash) tree.series?.crashed();
      if (state.kind === "stopped" && state.stop.reason !== "entry") tree.runs?.end();
      if (!ended || session === tree.root) return session.stateChanged(state);
      const code = state.kind === "exited" && state.code !== undefined ? ` with ${exitCodeText(state.code)}` : "";
      if (tree.reportsChildren) tree.output.add({ stream: "log", text: `child ${session.id} ${state.kind}${code}\n` });
      void keeper.close(session);
    },
    replaced: (target) => {
      const session = owner();
      if (session) session.target = target;
      log.write("info", `${session?.id} is on ${target.info.engine}: ${target.info.description}`);
    },
    output: (text) => tree.output.add(text),
    bindingChanged: (id, binding) => owner()?.breakpoints.bindingChanged(id, binding),
    reached: async (ids, thread) => (await owner()?.breakpoints.reached(ids, thread)) ?? [],
    interpret: async (stop) => {
      const session = owner();
      if (!session) return stop;
      return interpret(session, stop).catch((error: unknown) => {
        log.write("warn", "A stop could not be interpreted", error);
        return stop;
      });
    },
    passed: (id, values) => owner()?.breakpoints.passed(id, values),
    child: (open) => keeper.track(() => adopt(tree, keeper, open)).catch((error: unknown) => undebugged(tree, error)),
  };
}

async function adopt(
  tree: SessionTree<Session>,
  keeper: TreeKeeper,
  open: (listener: TargetListener) => Promise<Target>,
): Promise<void> {
  let child: Session | undefined;
  const target = await open(treeListener(tree, keeper, () => child));
  const [root] = tree.members;
  if (!root || root.closed || tree.members.length > MAX_CHILDREN) {
    if (root && !root.closed)
      tree.output.add({ stream: "log", text: `A child runs undebugged: a session has at most ${MAX_CHILDREN}.\n` });
    return void (await target.close("resume"));
  }
  child = new Session(`${root.id}.${++tree.lastChildId}`, target, tree, root.settings);
  keeper.listChanged();
  if (tree.reportsChildren)
    tree.output.add({
      stream: "log",
      text: `child ${child.id} started: ${clipped(target.info.commandLine ?? target.info.description, MAX_COMMAND)}\n`,
    });
  try {
    // From here on, hits are counted across processes.
    await root.breakpoints.filters.clear();
    await child.breakpoints.inherit();
    if (target.state.kind === "stopped") await target.capabilities.execution?.resume({});
  } catch (error) {
    if (child.closed) return;
    undebugged(tree, error);
    await keeper.close(child, "resume");
  }
}

function stateForLog(state: TargetState): string {
  if (state.kind === "stopped") return `stopped: ${state.stop.reason}`;
  return "cause" in state ? `${state.kind}: ${state.cause}` : state.kind;
}

function undebugged(tree: SessionTree<Session>, error: unknown): void {
  if (hasCode(error, "TARGET_ENDED")) return;
  log.write("warn", "A child is not debugged", error);
  tree.output.add({ stream: "log", text: `A child is not debugged: ${failureText(error)}\n` });
}

// Ends a process and all that it started.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/** Every descendant inherits it, so that on Linux those whose parent has gone are still found. */
export const TREE_VARIABLE = "RINGSIDE_TREE";
/** A process may start another while its tree is being ended. */
const PASSES = 3;

export interface Tree {
  mark: string;
  /** Those known to be running still. The id of one that has ended may have been given to another. */
  pids: number[];
  /** The process group of the first, which lives on while any member does. */
  group: number | undefined;
}

interface Entry {
  pid: number;
  parent: number;
  group: number;
  marked: boolean;
}

export function endTree(tree: Tree): void {
  if (process.platform === "win32") {
    for (const pid of tree.pids)
      spawnSync("taskkill.exe", ["/T", "/F", "/PID", String(pid)], { windowsHide: true, stdio: "ignore" });
    for (const pid of tree.pids) kill(pid);
    return;
  }
  for (let pass = 0; pass < PASSES; pass++) {
    const members = membersOf(tree);
    if (members.length === 0) return;
    for (const pid of members) kill(pid);
  }
}

export function stopTree(tree: Tree): void {
  for (const pid of membersOf(tree)) kill(pid, "SIGSTOP");
}

function membersOf({ mark, pids, group }: Tree): number[] {
  const all = process.platform === "linux" ? readProc(mark) : readPs();
  const members = new Set(
    all.filter((one) => one.marked || one.group === group || pids.includes(one.pid)).map(({ pid }) => pid),
  );
  for (const member of members) for (const { pid, parent } of all) if (parent === member) members.add(pid);
  return [...members];
}

function readProc(mark: string): Entry[] {
  const read = (pid: string, file: string) => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, "latin1");
    } catch {
      return "";
    }
  };
  return readdirSync("/proc").flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? read(pid, "stat") : "";
    const [state, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    if (!stat || state === "Z") return [];
    const marked = read(pid, "environ").includes(`${TREE_VARIABLE}=${mark}`);
    return [{ pid: Number(pid), parent: Number(parent), group: Number(group), marked }];
  });
}

function readPs(): Entry[] {
  const { stdout } = spawnSync("ps", ["-A", "-o", "pid=,ppid=,pgid="], { encoding: "utf8" });
  return [...(stdout ?? "").matchAll(/(\d+)\s+(\d+)\s+(\d+)/g)].map(([, pid, parent, group]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    marked: false,
  }));
}

function kill(pid: number, signal = "SIGKILL"): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}

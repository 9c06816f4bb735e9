// The LLDBs that advertise a server in ~/.lldb. Nothing there is changed, and only this machine is contacted.
import { lstat, readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { FoundDebugger } from "../../debugger/engine.ts";
import { isRunning } from "../../platform/is-running.ts";
import { backgroundJob } from "../../platform/job.ts";
import { isLocal, parseAddress } from "./address.ts";
import { isTimeout, within } from "./deadline.ts";
import { Instance } from "./instance.ts";
import { Rpc } from "./rpc.ts";

const MAX_FILES = 1024;
const MAX_FILE_BYTES = 4096;
const MAX_PROBES = 64;
const PROBE_MS = 1500;

const Advert = z.object({ connection_uri: z.string(), pid: z.number().int().positive().optional() });

export interface Advertised extends FoundDebugger {
  /** False for an address that may be another machine's. */
  local: boolean;
}

async function readAdvert(folder: string, name: string): Promise<{ pid: number; endpoint: string }[]> {
  try {
    const file = join(folder, name);
    const stats = await lstat(file);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return [];
    const advert = Advert.parse(JSON.parse(await readFile(file, "utf8")));
    const pid = advert.pid ?? Number(/\d+/.exec(name)?.[0]);
    return pid > 0 && isRunning(pid) ? [{ pid, endpoint: advert.connection_uri }] : [];
  } catch {
    return [];
  }
}

/** A live pid proves little, as ids are reused: the server has to be there too. */
async function probe(advert: { pid: number; endpoint: string }): Promise<Advertised[]> {
  const address = parseAddress(advert.endpoint);
  if (!address) return [];
  if (!isLocal(address)) return [{ ...advert, local: false, status: "not contacted: not a loopback address" }];
  const rpc = new Rpc(address);
  try {
    const listing = Instance.greet(rpc).then((instance) => instance.debuggers());
    const ids = await within(backgroundJob(PROBE_MS), listing);
    return [{ ...advert, local: true, status: `debuggers: ${ids.join(", ") || "none"}` }];
  } catch (error) {
    return rpc.connected && isTimeout(error) ? [{ ...advert, local: true, status: "busy" }] : [];
  } finally {
    rpc.close();
  }
}

export async function readAdverts(): Promise<{ pid: number; endpoint: string }[]> {
  const folder = join(homedir(), ".lldb");
  const names = (await readdir(folder).catch(() => [])).filter((name) => /^lldb-mcp-\d+\.json$/.test(name));
  return (await Promise.all(names.slice(0, MAX_FILES).map((name) => readAdvert(folder, name)))).flat();
}

/** All of them, or only the one with this pid. */
export async function findInstances(pid?: number): Promise<Advertised[]> {
  const adverts = await readAdverts();
  const wanted = adverts.filter((advert) => pid === undefined || advert.pid === pid).sort((a, b) => a.pid - b.pid);
  return (await Promise.all(wanted.slice(0, MAX_PROBES).map(probe))).flat();
}

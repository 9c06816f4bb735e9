// Time and peak memory of debug_group_dumps, beside a fresh engine for each dump. Linux only: it reads /proc.
// Usage: npm run setup && node bench/group-dumps.mjs [COUNT...]. The dumps are hard links to four of one program.
import { readFileSync, rmSync } from "node:fs";
import { loadavg } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { makeDumps } from "../examples/group/make-dumps.mjs";
import { CHECKOUT } from "../scripts/home.mjs";
import { connect } from "../scripts/lib/client.mjs";
import { printMachine, timed } from "./measure.mjs";

const COUNTS = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [100, 1000];
const FRESH_DUMPS = 10;
const folder = join(CHECKOUT, ".cache", "bench", "group-dumps");

function proc(path) {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}
const residentMb = (pid) => Number(/VmRSS:\s*(\d+)/.exec(proc(`${pid}/status`))?.[1] ?? 0) / 1024;
const hostsOf = (pid) => proc(`${pid}/task/${pid}/children`).split(" ").filter(Boolean);

async function freshEngineEach(server) {
  const elapsed = await timed(async () => {
    for (let index = 0; index < FRESH_DUMPS; index++) {
      await server.call("debug_open_dump", { path: join(folder, `000${index}.dmp`) });
      await server.call("debug_close");
    }
  });
  return elapsed / FRESH_DUMPS;
}

printMachine();
for (const count of COUNTS) {
  rmSync(folder, { recursive: true, force: true });
  await makeDumps(folder, count);
  // The listing of a folder that has only just changed is not cached.
  await delay(2100);
  const server = await connect(["--symbols", folder]);
  const fresh = await freshEngineEach(server);
  const peak = { server: 0, hosts: 0 };
  const sampler = setInterval(() => {
    const hosts = hostsOf(server.pid).reduce((sum, pid) => sum + residentMb(pid), 0);
    Object.assign(peak, { server: Math.max(peak.server, residentMb(server.pid)), hosts: Math.max(peak.hosts, hosts) });
  }, 100);
  let reply = "running";
  const elapsed = await timed(async () => {
    while (reply.startsWith("running")) reply = await server.call("debug_group_dumps", { path: folder });
  });
  clearInterval(sampler);
  await server.close();
  if (!reply.startsWith(`${count} dumps in 4 groups`)) throw new Error(reply);
  const each = elapsed / count;
  console.log(
    `${count} dumps: ${(elapsed / 1000).toFixed(1)} s, ${each.toFixed(0)} ms each; a fresh engine each ${fresh.toFixed(0)} ms,`,
    `${(fresh / each).toFixed(1)} times as long (goal: at least 5); peak ${peak.server.toFixed(0)} MB in the server and`,
    `${peak.hosts.toFixed(0)} MB in hosts; load ${loadavg()[0].toFixed(1)}`,
  );
}
rmSync(folder, { recursive: true, force: true });

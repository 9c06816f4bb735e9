import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { importProduct } from "../../scripts/lib/product.mjs";
import { Spare } from "../../src/debugger/grouping/spare.ts";
import { HostLease, IdleHost } from "../../src/engines/dbgeng/dump/lease.ts";
import { Host } from "../../src/platform/host/host.ts";
import { BUNDLE, CHECKOUT } from "../support/client.ts";
import { buildOrder, crashDump } from "../support/programs.ts";

test("between the dumps of a batch, the symbol path names neither the dump before nor a store", async () => {
  const runtime = (await importProduct("src/platform/windows.ts")).windowsRuntime();
  const engine = await (await importProduct("src/engines/dbgeng/locate.ts")).locateEngine(undefined);
  const program = await buildOrder();
  const path = runtime.toWindows(await crashDump(program));
  const folder = runtime.toWindows(engine.folder);
  const addon = runtime.toWindows(join(CHECKOUT, "prebuilds", "win32-x64", "ringside-mcp.node"));
  const host = await Host.start(runtime, join(dirname(BUNDLE), "dbgeng-host.cjs"), new AbortController().signal);
  onTestFinished(async () => void (await host.close(0)));
  await host.call("start", { addon, folder });

  const lease = new HostLease(new IdleHost(host), new Spare());
  await lease.call("openDump", { path });
  await lease.call("setSearchPath", { path: runtime.toWindows(program.folder) });
  await lease.close(1000);

  await host.call("openDump", { path });
  const printed = await host.call("consult", { command: ".sympath", limit: 2000 });
  expect(/Symbol search path is: (.*)/.exec(printed)[1]).toBe(folder);
});

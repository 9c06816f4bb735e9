// The manual's example of a declared adapter, as it stands there.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { CHECKOUT } from "../../support/client.ts";
import { pathWith } from "../../support/tools.ts";
import { PATIENT, workshop } from "./programs.ts";

const { folder, write, serve } = workshop();

test("rdbg debugs Ruby by its extension and by its launch.json type", async () => {
  const manual = readFileSync(join(CHECKOUT, "docs", "languages.md"), "utf8");
  const { ruby } = parse(/## Other adapters.*?```jsonc\n(.*?)```/s.exec(manual)?.[1] ?? "").adapters;
  const server = await serve([], { adapters: { ruby }, env: { PATH: pathWith("ruby") } });
  const program = write(
    "price.rb",
    'def price(n)\n  total = n * 7\n  total / (n - 2)\nend\nInteger("x") rescue nil\nprice(ARGV.size)\n',
  );

  const stop = await server.ok("debug_launch", { program, args: ["a", "b c"], break_at: ["price.rb:2"], ...PATIENT });
  expect(stop.text).toContain("price.rb:2");
  await server.ok("debug_breakpoints", { kind: "exception", at: ["ZeroDivisionError"] });
  await server.ok("debug_breakpoints", { action: "remove", ids: [1] });
  expect((await server.ok("debug_continue", PATIENT)).text).toMatch(
    /exception, breakpoint 2.*divided by 0.*^total = 14/ms,
  );
  expect((await server.ok("debug_continue", PATIENT)).head).toContain("exited");

  write(
    ".vscode/launch.json",
    JSON.stringify({ configurations: [{ name: "price", type: "rdbg", script: "price.rb" }] }),
  );
  const named = await server.ok("debug_launch", {
    launch_config: "price",
    cwd: folder,
    break_at: ["price.rb:3"],
    ...PATIENT,
  });
  expect(named.text).toMatch(/^total = 0/m);
});

// A real MCP client drives the server to the cause of a real crash, and prints the conversation. Run: npm run demo
import { relative } from "node:path";
import { CHECKOUT } from "../scripts/home.mjs";
import { connect } from "../scripts/lib/client.mjs";
import { buildOrder, crashDump } from "../scripts/lib/programs.mjs";
import { ask, read } from "./conversation.mjs";

console.log("Building examples/crash/order.c for Windows, and running it until it crashes.");
const dump = relative(CHECKOUT, await crashDump(await buildOrder()));
const server = await connect(["--read-only"]);

try {
  const triage = await ask(server, "debug_open_dump", { path: dump });
  const values = await ask(server, "debug_evaluate", { expressions: ["item->code", "catalogue[0].code"] });
  await ask(server, "debug_close", {});
  const where = read(triage, /^#0 (.*)$/m);
  const nullPointer = read(triage, /^(\w+)\b.* = 0x0$/m);
  const [wanted, listed] = [/^item->code.* = (".*")/m, /^catalogue.* = (".*")/m].map((line) => read(values, line));
  console.log(
    `\nCause: in ${where}, ${nullPointer} is null. The order asks for ${wanted}; the catalogue has ${listed}.`,
  );
} finally {
  await server.close();
}

// A real MCP client finds why a Node program crashes, and prints the conversation. Run: npm run demo
import { connect } from "../scripts/lib/client.mjs";
import { ask, read } from "./conversation.mjs";

const server = await connect();
try {
  const stop = await ask(server, "debug_launch", { program: "examples/crash/order.cjs" });
  const values = await ask(server, "debug_evaluate", { expressions: ["item.code", "catalogue[0].code"] });
  await ask(server, "debug_close", {});
  const [wanted, listed] = [/^item\.code = (".*")/m, /^catalogue.* = (".*")/m].map((line) => read(values, line));
  const cause = `in ${read(stop, /^#0 (.*)$/m)}, ${read(stop, /^(\w+) = undefined$/m)} is undefined`;
  console.log(`\nCause: ${cause}. The order asks for ${wanted}; the catalogue has ${listed}.`);
} finally {
  await server.close();
}

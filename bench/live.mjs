// A live process: tokens and time to the first stop and for each step, and what MCP adds to a command.
// Usage: npm run setup && node bench/live.mjs
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { connect } from "../scripts/lib/client.mjs";
import { buildOrder } from "../scripts/lib/programs.mjs";
import { printMachine, repeat, summarize, timed } from "./measure.mjs";

const program = await buildOrder();
const server = await connect(["--allow", "host"]);
printMachine();

let text = "";
const launching = await timed(async () => {
  text = await server.call("debug_launch", { program: program.path, break_at: ["order.c:47"] });
});
console.log(`launch to a stop: 1 call, ${encode(text).length} tokens (goal: 250), ${launching.toFixed(0)} ms`);

await server.call("debug_breakpoints", { action: "clear" });
const [times, tokens] = [[], []];
for (let step = 0; step < 12; step++)
  times.push(await timed(async () => tokens.push(encode(await server.call("debug_step")).length)));
summarize("debug_step", times);
console.log(`a step: 1 call, ${Math.min(...tokens)} to ${Math.max(...tokens)} tokens (goal: 80)`);

// The engine runs the same command many times within one call, which leaves out everything but its own work.
const INNER = 1000;
const loop = (body) => ({ command: `.for (r $t0 = 0; @$t0 < 0n${INNER}; r $t0 = @$t0 + 1) { ${body} }` });
const looped = await timed(() => server.call("debug_command", loop("r rax")));
const inHost = (looped - (await timed(() => server.call("debug_command", loop(""))))) / INNER;
console.log(`the command in the host: ${inHost.toFixed(2)} ms`);
const command = () => server.call("debug_command", { command: "r rax" });
await repeat("warming up", 500, command);
console.log(`${((await repeat("the command through MCP", 2000, command)) - inHost).toFixed(2)} ms more (goal: 2)`);
await server.close();

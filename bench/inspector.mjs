// Node: tokens to the first stop and for a step, and a step's time beside a raw inspector client that does not stall.
// Usage: npm run build && node bench/inspector.mjs
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import WebSocket from "ws";
import { connect } from "../scripts/lib/client.mjs";
import { printMachine, repeat, timed } from "./measure.mjs";

const STEPS = 200;
const SOURCE = `function total(prices) {
  let due = 0;
  let count = 0;
  debugger;
  while (count < 1e6) {
    due += prices[count % 3];
    count += 1;
  }
  return due;
}
globalThis.big = new Array(1e6).fill(7);
total([150, 425, 900]);
`;

/** A step and the locals. Each message is acknowledged with a call that does nothing, or Node would wait 40 ms. */
async function rawSteps(program) {
  const child = spawn(process.execPath, ["--inspect-brk=127.0.0.1:0", program]);
  try {
    let said = "";
    while (!/ws:\S+\s/.test(said)) said += await once(child.stderr, "data");
    const socket = new WebSocket(said.match(/ws:\S+/)[0], { perMessageDeflate: false });
    await once(socket, "open");
    let [lastId, soon] = [0, undefined];
    const nudge = () => socket.send('{"id":0,"method":"Runtime.getIsolateId"}');
    socket.on("message", (data) => {
      const { id, method, params, result } = JSON.parse(data);
      clearImmediate(soon);
      soon = setImmediate(nudge);
      if (id === 0) return;
      socket.emit(method ?? `answer ${id}`, params ?? result);
    });
    const send = async (method, params) => {
      clearImmediate(soon);
      socket.send(JSON.stringify({ id: ++lastId, method, params }));
      return once(socket, `answer ${lastId}`);
    };
    const move = async (method) => (await Promise.all([once(socket, "Debugger.paused"), send(method)]))[0][0];
    await send("Debugger.enable");
    await move("Runtime.runIfWaitingForDebugger");
    await move("Debugger.resume");
    const median = await repeat("raw client: a step with locals", STEPS, async () => {
      const { objectId } = (await move("Debugger.stepOver")).callFrames[0].scopeChain[0].object;
      await send("Runtime.getProperties", { objectId, ownProperties: true, generatePreview: true });
    });
    socket.terminate();
    clearImmediate(soon);
    return median;
  } finally {
    child.kill("SIGKILL");
  }
}

const folder = mkdtempSync(join(tmpdir(), "ringside-bench-"));
const program = join(folder, "total.cjs");
writeFileSync(program, SOURCE);
const server = await connect();
try {
  printMachine();
  const raw = await rawSteps(program);
  let first = "";
  const launching = await timed(async () => {
    first = await server.call("debug_launch", { program });
  });
  console.log(`launch to a stop: 1 call, ${encode(first).length} tokens (goal: 250), ${launching.toFixed(0)} ms`);
  const replies = [];
  const ours = await repeat("debug_step", STEPS, async () => replies.push(await server.call("debug_step")));
  const tokens = Math.max(...replies.map((reply) => encode(reply).length));
  console.log(`a step: 1 call, at most ${tokens} tokens (goal: 80), ${(ours / raw).toFixed(2)} times raw (goal: 1.5)`);
  const [ref] = (await server.call("debug_evaluate", { expressions: ["big"] })).match(/@\d+/);
  await repeat("a page of a million-item array", 20, () => server.call("debug_inspect", { ref, offset: 900_000 }));
} finally {
  await server.close();
  rmSync(folder, { recursive: true, force: true });
}

// Prints as many megabytes as its argument says. Without one, it ticks for ever.
const { once } = require("node:events");

async function flood(megabytes) {
  const block = `${"x".repeat(99)}\n`.repeat(10_000);
  for (let left = megabytes; left > 0; left--) if (!process.stdout.write(block)) await once(process.stdout, "drain");
  console.log("done");
}

function tick() {
  const never = new Int32Array(new SharedArrayBuffer(4));
  for (let turn = 0; ; turn++) {
    console.log("tick", turn); // stop here
    Atomics.wait(never, 0, 0, 2);
  }
}

if (process.argv[2]) void flood(Number(process.argv[2]));
else tick();

// Runs in Node for Windows, where pipes are. Offers the simulated kernel's port as a pipe, as a hypervisor does.
const { connect, createServer } = require("node:net");

const [pipe, port] = process.argv.slice(2);
createServer((client) => {
  const kernel = connect({ host: "127.0.0.1", port: Number(port), noDelay: true });
  for (const [from, to] of [
    [client, kernel],
    [kernel, client],
  ])
    from.on("error", () => to.destroy()).pipe(to);
}).listen(pipe);
process.stdin.on("end", () => process.exit()).resume();

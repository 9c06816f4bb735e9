// Runs the server until stdin ends, since a Unix signal does not reach a Windows process under Wine.
process.stdin.on("end", () => process.emit("SIGINT")).resume();
require(process.env.SERVER_BUNDLE);

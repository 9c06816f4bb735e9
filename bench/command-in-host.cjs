// Run by Node for Windows: calls the addon directly on a live program, and writes each call's time as JSON.
const [addonPath, engineFolder, program, command, rounds, report] = process.argv.slice(2);
const loaded = { exports: {} };
process.dlopen(loaded, addonPath);
const addon = loaded.exports;
let id = 0;
const execute = (text) => addon.invoke(++id, "execute", { command: text, limit: 100_000, asTyped: true });

(async () => {
  await addon.start(engineFolder, () => {});
  await execute("sxe ibp");
  await execute(`.create "${program}"`);
  await addon.invoke(++id, "wait", {});
  const times = [];
  for (let round = 0; round < Number(rounds); round++) {
    const started = performance.now();
    const { hresult } = await execute(command);
    if (hresult !== 0) throw new Error(`HRESULT ${hresult}`);
    times.push(performance.now() - started);
  }
  require("node:fs").writeFileSync(report, JSON.stringify(times));
  addon.halt(0);
})().catch((error) => {
  require("node:fs").writeFileSync(report, `${error.message}\n${error.output}`);
  addon.halt(1);
});

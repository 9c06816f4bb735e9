// Runs programs for the scripts that work before `npm ci` has, and so can import no package.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, HOME } from "./home.mjs";

/** Throws unless the program succeeds. */
export function run([program, ...args], { env, shell } = {}) {
  const options = { cwd: CHECKOUT, stdio: "inherit", env: { ...process.env, RINGSIDE_HOME: HOME, ...env }, shell };
  const { error, status, signal } = spawnSync(program, args, options);
  if (error) throw new Error(`${program} could not start (${error.code}).`);
  if (status !== 0) throw new Error(`${[program, ...args].join(" ")} failed with ${signal ?? `exit code ${status}`}.`);
}

/** A package's command, without the shims in .bin, which need a shell on Windows. */
export function packageCommand(name, command) {
  const folder = join(CHECKOUT, "node_modules", name);
  return [process.execPath, join(folder, JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).bin[command])];
}

/** Runs a script's body, and shows its failure as one line. */
export function main(body) {
  try {
    body();
  } catch (error) {
    console.error(`\n${error.message}`);
    process.exitCode = 1;
  }
}

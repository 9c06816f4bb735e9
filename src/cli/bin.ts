#!/usr/bin/env node
// Runs main.ts from V8's compiled form of an earlier run, as compiling it is most of the time to start.
// Node has this built in only from version 22.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { cacheFolder } from "../platform/folders.ts";

/** Set by scripts/bundle.mjs. The name holds a hash of the content, which V8 itself does not compare. */
declare const MAIN_FILE: string;

/** V8 compiles a function when it is first called, so a run that did more leaves a larger and better cache. */
const WORTHWHILE_GROWTH = 1.1;

const cacheFile = join(cacheFolder(), "compiled", `${process.version}-${process.platform}-${process.arch}`);
const key = Buffer.from(MAIN_FILE);

function readCache(): Buffer | undefined {
  try {
    const stored = readFileSync(cacheFile);
    return key.equals(stored.subarray(-key.length)) ? stored.subarray(0, -key.length) : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(compiled: Buffer): void {
  try {
    mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
    // The key comes last, so that a file which was cut short is never used.
    writeFileSync(`${cacheFile}.${process.pid}`, Buffer.concat([compiled, key]));
    renameSync(`${cacheFile}.${process.pid}`, cacheFile);
  } catch {
    // Without a cache the next start is only slower.
  }
}

// zod would compile a parser for each schema on its first use, which costs more than it ever saves here.
Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });

const filename = join(__dirname, MAIN_FILE);
const cachedData = readCache();
const source = `(function (require, __filename) {${readFileSync(filename, "utf8")}\n})`;
const script = new Script(source, { filename, cachedData });
process.once("exit", () => {
  const known = script.cachedDataRejected ? 0 : (cachedData?.length ?? 0);
  const compiled = script.createCachedData();
  if (compiled.length > known * WORTHWHILE_GROWTH) writeCache(compiled);
});
script.runInThisContext()(require, filename);

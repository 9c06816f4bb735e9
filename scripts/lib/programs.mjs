// Builds Windows programs with PDBs and makes them crash, for the tests, the benchmarks and the sample dump.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { link, open, readFile, rm } from "node:fs/promises";
import { dirname, join, parse, resolve } from "node:path";
import { promisify } from "node:util";
import which from "which";
import { CHECKOUT } from "../home.mjs";
import { cachedFolder, contentHash } from "./cache.mjs";
import { importProduct } from "./product.mjs";

export const ORDER_SOURCE = join(CHECKOUT, "examples", "crash", "order.c");
/** Add it to a program's sources to use `crashDump`. */
export const DUMP_ON_CRASH = join(CHECKOUT, "examples", "crash", "dump-on-crash.c");

const CACHE = join(CHECKOUT, ".cache", "programs");
const ARCHITECTURES = {
  x64: { triple: "x86_64-w64-mingw32", engineFolder: "amd64" },
  x86: { triple: "i686-w64-mingw32", engineFolder: "x86" },
};
const CRASH_TIMEOUT_MS = 60_000;

export function compiler() {
  const found = ["clang-19", "clang"].map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  if (!found) throw new Error("clang-19 is not on PATH. Install LLVM 19 and mingw-w64, or run `npm run setup`.");
  return found;
}

export const linker = () => compiler().replace(/clang(?=[^/]*$)/, "lld-link");

/** Debian gives these folders names such as `12-posix`, which clang does not take for a version. */
export function gccFolder(triple) {
  const parent = join("/usr/lib/gcc", triple);
  const version = existsSync(parent) && readdirSync(parent).find((name) => name.endsWith("-posix"));
  return version ? join(parent, version) : undefined;
}

function gccFlags(triple, isCpp) {
  const folder = gccFolder(triple);
  if (!folder) return [];
  const headers = join(folder, "include", "c++");
  return [`-L${folder}`, ...(isCpp ? ["-isystem", headers, "-isystem", join(headers, triple)] : [])];
}

/**
 * Compiles C or C++ once for each distinct content, and returns `{path, pdb, folder, name, arch, sources}`.
 * Others share the folder: copy its files before changing or moving them.
 *
 * @param {object} options
 * @param {string[]} options.sources Absolute, or relative to the checkout. Headers among them count only as content.
 * @param {"x64" | "x86"} [options.arch]
 * @param {boolean} [options.optimise]
 * @param {boolean} [options.dll]
 * @param {string[]} [options.flags] More arguments for clang.
 * @param {string} [options.name] By default that of the first source.
 */
export async function buildProgram({ sources, arch = "x64", optimise = false, dll = false, flags = [], name }) {
  const files = sources.map((source) => resolve(CHECKOUT, source));
  const stem = name ?? parse(files[0]).name;
  const image = `${stem}.${dll ? "dll" : "exe"}`;
  const { triple } = ARCHITECTURES[arch];
  const isCpp = files.some((file) => /\.c(c|pp)$/.test(file));
  const args = [
    ...(isCpp ? ["--driver-mode=g++", "-static", "-pthread"] : []),
    ...[`--target=${triple}`, "-g", "-gcodeview", optimise ? "-O2" : "-O0", "-fuse-ld=lld", ...gccFlags(triple, isCpp)],
    // The image names its PDB without the folder, which is renamed after the build.
    ...[`-Wl,--pdb=${stem}.pdb`, `-Wl,-Xlink=-pdbaltpath:${stem}.pdb`, "-o", image, ...(dll ? ["-shared"] : [])],
    ...flags,
    // Without -x, the C++ driver would take a C file for C++.
    ...files.filter((file) => !file.endsWith(".h")).flatMap((file) => ["-x", file.endsWith(".c") ? "c" : "none", file]),
  ];
  const contents = await Promise.all(files.map((file) => readFile(file)));
  const folder = join(CACHE, `${stem}-${arch}-${contentHash([...args, ...contents])}`);
  await cachedFolder(folder, (cwd) => promisify(execFile)(compiler(), args, { cwd }));
  return { path: join(folder, image), pdb: join(folder, `${stem}.pdb`), folder, name: stem, arch, sources: files };
}

/** Compiles one file, which includes no header, for MSVC's ABI. The result goes among `buildProgram`'s sources. */
export async function buildMsvcObject(source, arch) {
  const file = resolve(CHECKOUT, source);
  const args = [`--target=${ARCHITECTURES[arch].triple.split("-")[0]}-pc-windows-msvc`, "-c", file, "-o", "msvc.o"];
  const folder = join(CACHE, `msvc-${arch}-${contentHash([...args, await readFile(file)])}`);
  await cachedFolder(folder, (cwd) => promisify(execFile)(compiler(), args, { cwd }));
  return join(folder, "msvc.o");
}

/** examples/crash/order.c, ready for `crashDump`. Takes the options of `buildProgram`. */
export function buildOrder(options = {}) {
  return buildProgram({ sources: [ORDER_SOURCE, DUMP_ON_CRASH], ...options });
}

/** Microsoft's writer where there is one for this architecture: Wine's own leaves much out. */
export async function dumpLibrary(arch) {
  const { locateEngine } = await importProduct("src/engines/dbgeng/client/locate.ts");
  const { folder } = await locateEngine(undefined);
  const library = join(dirname(folder), ARCHITECTURES[arch].engineFolder, "dbgcore.dll");
  return existsSync(library) ? library : undefined;
}

/** Runs a program that has `DUMP_ON_CRASH` in it, once for each set of options. Returns the dump's path, beside it. */
export async function crashDump(program, { full = false, args = [] } = {}) {
  const variant = [program.name, ...(full ? ["full"] : []), ...(args.length > 0 ? [contentHash(args)] : [])].join("-");
  const dump = join(program.folder, `${variant}.dmp`);
  if (existsSync(dump)) return dump;
  const runtime = (await importProduct("src/os/windows.ts")).windowsRuntime();
  const library = await dumpLibrary(program.arch);
  const unfinished = `${dump}.${crypto.randomUUID()}`;
  // Wine's output goes to a file, since its services can hold a pipe open.
  const log = await open(`${unfinished}.log`, "w");
  try {
    const env = {
      ...process.env,
      CRASH_DUMP_PATH: runtime.toWindows(unfinished),
      CRASH_DUMP_FULL: full ? "1" : undefined,
      CRASH_DUMP_LIBRARY: library && runtime.toWindows(library),
    };
    const stdio = ["ignore", log.fd, log.fd];
    const child = runtime.spawn(program.path, args, { cwd: program.folder, env, stdio, timeout: CRASH_TIMEOUT_MS });
    const [code, signal] = await once(child, "exit");
    if (signal || !existsSync(unfinished)) {
      const output = await readFile(`${unfinished}.log`, "utf8");
      throw new Error(
        `${program.path} ended with ${signal ?? `code ${code}`} and left no dump. It printed:\n${output}`,
      );
    }
    // Unlike a rename, this never replaces a dump that another test has open.
    await link(unfinished, dump).catch((error) => {
      if (error.code !== "EEXIST") throw error;
    });
    return dump;
  } finally {
    await log.close();
    await Promise.all([unfinished, `${unfinished}.log`].map((file) => rm(file, { force: true })));
  }
}

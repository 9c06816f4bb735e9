// Builds programs for MSVC's ABI with Clang, to run on Microsoft's own runtime DLLs.
// No package has Visual C++'s headers or static libraries, so test/fixtures/msvc stands in for them.
import { execFile } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { promisify } from "node:util";
import { CHECKOUT } from "../home.mjs";
import { cachedFolder, contentHash } from "./cache.mjs";
import { compiler, linker } from "./programs.mjs";

const TOOLS = join(CHECKOUT, ".cache", "tools");
const FIXTURES = join(CHECKOUT, "test", "fixtures", "msvc");
const PROCESSORS = { x64: "x86_64", x86: "i686" };
/** conda-forge has these for x64 only. ucrtbase.dll exports what an x86 program needs of the first. */
const REDISTRIBUTED = { x64: ["vcruntime140.dll", "vcruntime140_1.dll", "msvcp140.dll"], x86: [] };

/** As `buildProgram`. With `debug` it has the Debug runtime and the containers' Debug layouts. */
export async function buildMsvcProgram({ sources, arch = "x64", debug = false, flags = [] }) {
  const files = [...sources.map((source) => resolve(CHECKOUT, source)), join(FIXTURES, "startup.cc")];
  const { name } = parse(files[0]);
  const processor = PROCESSORS[arch];
  const runtime = [
    ...(debug ? [] : REDISTRIBUTED[arch].map((dll) => join(TOOLS, "windows-python", dll))),
    join(TOOLS, "ucrt", arch, debug ? "ucrtbased.dll" : "ucrtbase.dll"),
  ];
  const compile = [
    ...[`--target=${processor}-pc-windows-msvc`, "-std=c++20", "-g", "-gcodeview", "-fstandalone-debug"],
    ...["-O0", "-fno-threadsafe-statics", "-D_DLL", ...(debug ? ["-D_DEBUG"] : [])],
    ...[...flags, `-I${join(FIXTURES, "include")}`, "-c", ...files],
  ];
  const system = ["kernel32", "user32", "oleaut32", "ntdll"].map(
    (dll) => `/usr/${processor}-w64-mingw32/lib/lib${dll}.a`,
  );
  // Only in mingw's mode does the linker take a DLL in place of its import library.
  const link = [
    ...["-lldmingw", "-debug", "-nodefaultlib", "-safeseh:no", "-subsystem:console", "-entry:mainCRTStartup"],
    ...[`-out:${name}.exe`, `-pdbaltpath:${name}.pdb`, ...files.map((file) => `${parse(file).name}.o`)],
    ...[...runtime, ...system],
  ];
  const headers = readdirSync(join(FIXTURES, "include")).map((header) => join(FIXTURES, "include", header));
  const hash = contentHash([...compile, ...link, ...[...files, ...headers].map((file) => readFileSync(file))]);
  const folder = join(CHECKOUT, ".cache", "programs", `${name}-msvc-${arch}-${hash}`);
  await cachedFolder(folder, async (cwd) => {
    await promisify(execFile)(compiler(), compile, { cwd });
    await promisify(execFile)(linker(), link, { cwd });
    for (const dll of runtime) copyFileSync(dll, join(cwd, parse(dll).base));
  });
  return { path: join(folder, `${name}.exe`), pdb: join(folder, `${name}.pdb`), folder, name, arch, sources: files };
}

// Lets cargo build for MSVC's x64 target, with Rust's real library and stand-ins for Visual C++'s static libraries.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { compiler, linker } from "../../../scripts/lib/programs.mjs";
import { CHECKOUT, fixture } from "../../support/client.ts";
import { pathWith } from "../../support/tools.ts";

const TARGET = "x86_64-pc-windows-msvc";
const TOOLS = join(CHECKOUT, ".cache", "tools");

/** Returns cargo's variables. The programs find their DLLs when they run in `project`. */
export function prepareRustBuild(project: string) {
  const cwd = join(project, "link");
  mkdirSync(cwd);
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();
  const compile = (...args: string[]) => run(compiler(), `--target=${TARGET}`, "-c", ...args);
  compile(fixture("msvc/startup.cc"), fixture("msvc/rust-runtime.cc"));
  compile("-DAS_DLL", fixture("msvc/rust-runtime.cc"), "-o", "dll.o");
  run(linker(), "-dll", "-noentry", "-nodefaultlib", "dll.o", `-out:${join(project, "bcryptprimitives.dll")}`);
  copyFileSync(join(TOOLS, "windows-python", "vcruntime140.dll"), join(project, "vcruntime140.dll"));
  for (const name of ["kernel32", "ntdll", "userenv", "ws2_32", "dbghelp"])
    copyFileSync(`/usr/x86_64-w64-mingw32/lib/lib${name}.a`, join(cwd, `${name}.lib`));
  const link = [
    ...["-lldmingw", "-nodefaultlib", "-entry:mainCRTStartup", "-alternatename:__chkstk=___chkstk_ms"],
    ...[join(cwd, "startup.o"), join(cwd, "rust-runtime.o"), run("x86_64-w64-mingw32-gcc", "-print-libgcc-file-name")],
    ...[join(project, "vcruntime140.dll"), join(TOOLS, "ucrt", "x64", "ucrtbase.dll")],
  ];
  const flags = [`-L${cwd}`, `-Clinker=${linker()}`, ...link.map((word) => `-Clink-arg=${word}`)];
  return { PATH: pathWith("windows-rust"), CARGO_BUILD_TARGET: TARGET, CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f") };
}

export const builtProgram = (project: string, name: string) => join(project, "target", TARGET, "debug", `${name}.exe`);

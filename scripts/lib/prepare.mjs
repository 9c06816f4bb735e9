// Takes a fresh clone to a built bundle, and to all that the tests need. Each part does nothing when there is nothing to do.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { CHECKOUT, engineHeaders, HOME } from "../home.mjs";
import { run } from "../run.mjs";
import { conda } from "./conda.mjs";
import { installSystemPackages } from "./toolchain.mjs";
import { fetchSdkFiles } from "./windows-sdk.mjs";

export const BUNDLE = resolve(CHECKOUT, process.env.RINGSIDE_BUNDLE ?? "dist", "ringside-mcp.js");

/** By folder under .cache/tools; test/support/tools.ts finds them. */
const CONDA_PACKAGES = {
  // MCP's conformance suite does not run on Node 20.
  node: "nodejs>=22",
  // Debian's gdb has no DAP, and its lldb no MCP server.
  gdb: "gdb>=18",
  lldb: "lldb=21",
  actionlint: "actionlint",
  // debugpy traces in one way up to Python 3.11, and in another after it.
  "oldest-python": ["python=3.9", "debugpy", "pytest", "pytest-cov"],
  "newest-python": ["python>=3.14", "debugpy", "pytest", "pytest-asyncio", "pytest-timeout"],
  // Debian's are the oldest.
  "newest-go": ["go-nocgo>=1.26", "delve>=1.26"],
  // Its rdbg is the manual's example of a declared adapter.
  ruby: "ruby>=3.3",
  // Without its dependencies, which are a second C compiler.
  "windows-rust": [
    "--no-deps",
    "rust=1.95",
    "rust-std-x86_64-unknown-linux-gnu=1.95",
    "rust-std-x86_64-pc-windows-msvc=1.95",
  ],
};

/** ts-jest needs an older TypeScript than the checkout's own, so these have a folder to themselves. */
const BUNDLERS = ["jest@29.7.0", "ts-jest@29.4.16", "typescript@5.9.3", "webpack@5.114.5"];

const BREAKPAD_VERSION = "0.26.0";

/** The whole suite needs Linux programs. Elsewhere, the unit and mock tests run, which need only Node. */
export const RUNS_ALL_TESTS = process.platform === "linux";

/** `--yes` among the script's arguments accepts Microsoft's licence. */
export function prepareForTests() {
  if (!RUNS_ALL_TESTS) return prepareBundle();
  const yes = process.argv.includes("--yes");
  if (!yes && !process.stdin.isTTY && !hasEngine())
    throw new Error(
      "Microsoft's engine must be fetched, and there is no terminal in which to ask whether you accept its licence " +
        "(the Windows SDK's; see docs/setup.md).\n" +
        "To accept it, run: node scripts/setup.mjs --yes",
    );
  prepareBundle();
  installSystemPackages();
  dropPrefixWithout32Bit();
  run([process.execPath, BUNDLE, "setup", "dbgeng", ...(yes ? ["--yes"] : [])]);
  run([process.execPath, BUNDLE, "setup", "hyperdbg"]);
  for (const [name, spec] of Object.entries(CONDA_PACKAGES)) conda(name, spec);
  // Python asks WMI for the system's version, which Wine 8 does not survive. Without the module it asks elsewhere.
  conda("windows-python", ["--platform=win-64", "python=3.13", "debugpy", "openssl"], (folder) => {
    rmSync(join(folder, "DLLs", "_wmi.pyd"));
    restorePdbs(folder);
  });
  fetchBreakpad();
  installBundlers();
  fetchSdkFiles();
  // dotnet.exe, for an assembly that has no .exe, and to run dotnet-dump, which the tests compare with.
  conda("windows-dotnet", ["--platform=win-64", "dotnet-runtime=10"]);
  run([process.execPath, "scripts/publish-dotnet.mjs"]);
}

/** Installing writes the prefix's path over the builder's inside a PDB, which damages it. */
function restorePdbs(folder) {
  const records = join(folder, "conda-meta");
  for (const name of readdirSync(records).filter((one) => one.endsWith(".json"))) {
    const { files, extracted_package_dir: unpacked } = JSON.parse(readFileSync(join(records, name), "utf8"));
    for (const file of files.filter((one) => one.endsWith(".pdb"))) {
      // It may be a hard link to the very file that is copied.
      rmSync(join(folder, file));
      copyFileSync(join(unpacked, file), join(folder, file));
    }
  }
}

/** Breakpad's tools, as Electron builds them. Installing the package would run its build, so it is only unpacked. */
function fetchBreakpad() {
  const folder = join(CHECKOUT, ".cache", "tools", "breakpad");
  if (existsSync(join(folder, "bin", "minidump_stackwalk"))) return;
  mkdirSync(join(folder, "bin"), { recursive: true });
  run(["npm", "pack", "--silent", "--ignore-scripts", `--pack-destination=${folder}`, `minidump@${BREAKPAD_VERSION}`]);
  const archive = join(folder, `minidump-${BREAKPAD_VERSION}.tgz`);
  run(["tar", "-xzf", archive, "-C", join(folder, "bin"), "--strip-components=3", "package/bin/linux-x64"]);
}

function installBundlers() {
  const folder = join(CHECKOUT, ".cache", "tools", "bundlers");
  if (existsSync(join(folder, "package-lock.json"))) return;
  run(["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--no-fund", `--prefix=${folder}`, ...BUNDLERS]);
}

export function installNodePackages() {
  if (!hasNodePackages()) run(["npm ci --include=dev --no-audit --no-fund"], { shell: true });
}

export function prepareBundle() {
  installNodePackages();
  run([process.execPath, "scripts/bundle.mjs", dirname(BUNDLE)]);
}

function hasEngine() {
  try {
    return Boolean(engineHeaders());
  } catch {
    return false;
  }
}

/** npm records what it installed in a lock file of its own. Optional packages are those of other platforms. */
function hasNodePackages() {
  const record = join(CHECKOUT, "node_modules", ".package-lock.json");
  if (!existsSync(record)) return false;
  const [installed, locked] = [record, join(CHECKOUT, "package-lock.json")].map(
    (file) => JSON.parse(readFileSync(file, "utf8")).packages,
  );
  return Object.entries(locked).every(
    ([path, { version, optional }]) => path === "" || optional || installed[path]?.version === version,
  );
}

/** A prefix that was made before 32-bit Wine was installed cannot run 32-bit programs. */
function dropPrefixWithout32Bit() {
  const prefix = join(HOME, "data", "wine");
  if (existsSync("/usr/lib/wine/wine") && !existsSync(join(prefix, "drive_c/windows/syswow64/kernel32.dll")))
    rmSync(prefix, { recursive: true, force: true });
}

// The Debian packages that the checkout needs, and their installation.
import { spawnSync } from "node:child_process";
import { run } from "../run.mjs";

/** By purpose. */
const SYSTEM_PACKAGES = {
  wine: ["wine", "wine64"],
  addon: ["g++-mingw-w64-x86-64-posix", "cmake", "ninja-build"],
  programsWithPdbs: ["clang-19", "lld-19", "llvm-19"],
  programs32Bit: ["wine32:i386", "g++-mingw-w64-i686-posix"],
  adapters: ["python3-debugpy", "python3-pytest", "delve", "golang-go", "lldb-19", "rustc"],
  testRunners: ["cargo", "libgtest-dev"],
  browser: ["chromium"],
  gdbStub: ["qemu-system-x86"],
  cabinets: ["cabextract", "gcab"],
  testCertificates: ["openssl"],
  formatting: ["clang-format-19"],
};

function dpkg(program, ...args) {
  return spawnSync(program, args, { encoding: "utf8" });
}

function isInstalled(name) {
  return /^Status: \w+ ok installed$/m.test(dpkg("dpkg-query", "--status", name).stdout);
}

function asRoot(...command) {
  const unattended = ["env", "DEBIAN_FRONTEND=noninteractive", ...command];
  // With no terminal, sudo should fail rather than wait for a password.
  const sudo = process.getuid() === 0 ? [] : ["sudo", ...(process.stdin.isTTY ? [] : ["-n"])];
  run([...sudo, ...unattended]);
}

export function installSystemPackages() {
  const wanted = Object.values(SYSTEM_PACKAGES).flat();
  if (dpkg("dpkg-query", "--version").error)
    return console.log(`This system has no apt. Install its equivalents of: ${wanted.join(" ")}`);
  const missing = wanted.filter((name) => !isInstalled(name));
  if (missing.length === 0) return;
  console.log(`Installing with apt: ${missing.join(" ")}`);
  if (missing.some((name) => name.endsWith(":i386"))) asRoot("dpkg", "--add-architecture", "i386");
  asRoot("apt-get", "update", "-qq");
  asRoot("apt-get", "-o", "DPkg::Lock::Timeout=300", "install", "-qq", "--no-install-recommends", ...missing);
}

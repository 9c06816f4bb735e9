// Runs first in every Node process and worker of a launch. It opens the inspector, says where, and waits for the server.
import { constants, existsSync, openSync, renameSync, writeFileSync } from "node:fs";
import inspector from "node:inspector";
import Module from "node:module";
import { join } from "node:path";
import vm from "node:vm";
import { isMainThread } from "node:worker_threads";
import { disarmFileTimeouts } from "../testing/supervisor.ts";
import { ALONE_VARIABLE, FOLDER_VARIABLE, PACKAGES_SYMBOL, TEST_VARIABLE, TOKEN_ENDING } from "./names.ts";

/** These only start the program, and are slow to start under a debugger. */
const PACKAGE_MANAGER = /[\\/](?:bin|\.bin)[\\/](?:np[mx](?:-cli|-prefix)?|pnpm|yarn|corepack)(?:\.c?js)?$/;

/** Windows' _O_TEMPORARY, which Node passes on but does not name. */
const DELETE_ON_CLOSE = 0x40;

let holdsPackages = false;
const isHeld = (filename: string) => holdsPackages || !/[\\/]node_modules[\\/]/.test(filename);

type Compile = (this: Module, content: string, filename: string, ...rest: unknown[]) => unknown;

/**
 * V8 can hold a script before it runs, but not a CommonJS module, which Node compiles as a function. Node reads
 * `exports` between compiling and calling that, which is the moment to pause.
 */
function pauseBeforeModules(): void {
  const prototype = Module.prototype as Module & { _compile: Compile };
  const compile = prototype._compile;
  prototype._compile = function (content, filename, ...rest) {
    // The main module, whose id is a dot, may be wanted for its entry even in a package.
    if (this.id === "." || isHeld(filename)) {
      const { exports } = this;
      const settle = (value: unknown) =>
        Object.defineProperty(this, "exports", { value, writable: true, enumerable: true, configurable: true });
      Object.defineProperty(this, "exports", {
        configurable: true,
        set: settle,
        get() {
          settle(exports);
          // biome-ignore lint/suspicious/noDebugger: the server takes this pause for the loading of a script.
          debugger;
          return exports;
        },
      });
    }
    return compile.call(this, content, filename, ...rest);
  };
}

/** Jest compiles modules as functions by itself. */
function pauseAfterCompiling(): void {
  const { compileFunction } = vm;
  vm.compileFunction = (code, parameters, options) => {
    const compiled = compileFunction(code, parameters, options);
    // biome-ignore lint/suspicious/noDebugger: the server takes this pause for the loading of a script.
    if (options?.filename && isHeld(options.filename)) debugger;
    return compiled;
  };
}

/** Without an inspector's address, it only lets the server end this process with the rest. */
function writeAnnouncement(folder: string, url: string | undefined): void {
  const file = join(folder, `${process.pid}`);
  if (process.platform === "win32" && isMainThread)
    openSync(file + TOKEN_ENDING, constants.O_CREAT | constants.O_WRONLY | DELETE_ON_CLOSE);
  const commandLine = [process.argv0, ...process.execArgv, ...process.argv.slice(1)].join(" ");
  writeFileSync(file, JSON.stringify({ pid: process.pid, url, script: process.argv[1], commandLine }));
  renameSync(file, `${file}.json`);
}

function announce(folder: string): void {
  try {
    if (!inspector.url()) inspector.open(0, "127.0.0.1");
  } catch (error) {
    if (!process.execArgv.includes("--test")) throw error;
    disarmFileTimeouts();
  }
  writeAnnouncement(folder, inspector.url());
  if (inspector.url()) inspector.waitForDebugger();
}

const folder = process.env[FOLDER_VARIABLE];
// The folder goes when the session ends, and processes that start later run as they would have.
const isLaunched = folder && existsSync(folder);
if (isLaunched && PACKAGE_MANAGER.test(process.argv[1] ?? "")) writeAnnouncement(folder, undefined);
else if (isLaunched) {
  if (process.env[ALONE_VARIABLE]) delete process.env[FOLDER_VARIABLE];
  Object.defineProperty(process, Symbol.for(PACKAGES_SYMBOL), {
    configurable: true,
    value() {
      holdsPackages = true;
    },
  });
  pauseBeforeModules();
  pauseAfterCompiling();
  // Loaded now, its breakpoints are in place before any test can start.
  if (process.env[TEST_VARIABLE] && isMainThread) Module.createRequire(process.execPath)("node:test");
  if (isMainThread) announce(folder);
}

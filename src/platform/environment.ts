/** The server's own settings, and whatever a client passed it that looks like a credential. */
const PRIVATE = /^RINGSIDE_|^_NT_\w*SYMBOL_PATH$|TOKEN|SECRET|PASSW(?:OR)?D|CREDENTIAL|(?:API|ACCESS|PRIVATE)_?KEY/i;

/** What a debugger that we start, and so a launched program, inherits. */
export function inheritedEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !PRIVATE.test(name)));
}

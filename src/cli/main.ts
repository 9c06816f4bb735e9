import manifest from "../../package.json" with { type: "json" };
import { EFFECTS } from "../debugger/effects.ts";
import { asRingsideError } from "../errors.ts";
import { loadFlags } from "./config/load.ts";
import { FLAGS } from "./flags.ts";
import { serve } from "./serve.ts";

interface Command {
  usage: string;
  help: string;
  run(args: string[]): Promise<number>;
}

const COMMANDS: Record<string, Command> = {
  setup: {
    usage: "setup dbgeng|hyperdbg",
    help: "Get Microsoft's debugger engine, or what HyperDbg's library needs to run here",
    run: async (args) => (await import("./setup.ts")).runSetup(args),
  },
  triage: {
    usage: "triage PATH",
    help: "Explain a dump, or group a folder or archive of them; --json, --html FILE, --symbols PATH",
    run: async (args) => (await import("./triage.ts")).runTriage(args),
  },
  install: {
    usage: "install CLIENT [FLAGS]",
    help: "Add the server to claude-code, claude-desktop, vscode, cursor, codex or gemini",
    run: async (args) => (await import("./install/command.ts")).runInstall("install", args),
  },
  uninstall: {
    usage: "uninstall CLIENT",
    help: "Take it out again. Both take --scope and --dry-run",
    run: async (args) => (await import("./install/command.ts")).runInstall("uninstall", args),
  },
  audit: {
    usage: "audit verify FILE [HASH]",
    help: "Check that no line of an audit log was changed, removed or moved",
    run: async (args) => (await import("./audit.ts")).runAudit(args),
  },
  doctor: {
    usage: "doctor [hyperdbg] [FLAGS]",
    help: "Show what each engine has and lacks (--json), or check HyperDbg on a real machine",
    run: async (args) => (await import("./doctor.ts")).runDoctor(args),
  },
};

function helpText(): string {
  const line = (usage: string, help: string) => `  ${usage.padEnd(26)}  ${help}`;
  return [
    `${manifest.description}.`,
    "",
    "Usage:",
    line("ringside-mcp [flags]", "Serve MCP on stdin and stdout"),
    line("ringside-mcp COMMAND", "Run one of the commands"),
    "",
    "Commands:",
    ...Object.values(COMMANDS).map(({ usage, help }) => line(usage, help)),
    "",
    "Flags:",
    ...Object.entries(FLAGS).map(([name, flag]) => line(`--${name} ${"value" in flag ? flag.value : ""}`, flag.help)),
    "",
    `EFFECTS is a list with commas, of: ${EFFECTS.join(", ")}.`,
    "Where flags disagree, the strictest wins.",
  ].join("\n");
}

async function main(args: string[]): Promise<number> {
  const [first = "", ...rest] = args;
  const command = Object.hasOwn(COMMANDS, first) ? COMMANDS[first] : undefined;
  if (command) return command.run(rest);

  const flags = await loadFlags(args);
  // A session that would not close must not keep the process alive.
  if (!flags.help && !flags.version) process.exit(await serve(flags, manifest.version));
  console.log(flags.help ? helpText() : manifest.version);
  return 0;
}

main(process.argv.slice(2)).then(
  (code) => {
    process.exitCode = code;
  },
  (thrown: unknown) => {
    const { code, message, detail, next } = asRingsideError(thrown);
    console.error([`ringside-mcp: ${message}`, detail, next].filter(Boolean).join("\n"));
    process.exitCode = code === "INVALID_ARGUMENT" ? 2 : 1;
  },
);

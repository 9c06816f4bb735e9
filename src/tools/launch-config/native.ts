// The types for C, C++ and Rust: lldb-dap, CodeLLDB's lldb, and Microsoft's cppdbg and cppvsdbg.
import { z } from "zod";
import { type Configuration, networkEffects, type SetupCommand, word } from "./configuration.ts";
import { type DebuggerType, endpointFrom, flag, harmless, pathIn } from "./type.ts";

const MAX_COMMANDS = 100;
const LLDB_COMMAND_LISTS = ["init", "preRun", "postRun", "stop", "exit", "terminate"].map((when) => `${when}Commands`);

const sourceMap = z.union([
  z.array(z.tuple([word, word])),
  z.record(word, word).transform((map) => Object.entries(map)),
]);

function passAttachedProgram(configuration: Configuration, program: string | undefined): void {
  if (program === undefined) configuration.pass("program", pathIn(configuration));
}

export const lldb: DebuggerType = {
  engine: "lldb-dap",
  forms: ["program"],
  endpoint: (configuration) => endpointFrom(configuration, "gdb-remote-hostname", "gdb-remote-port"),
  settings(configuration, program) {
    configuration.refuse(
      ["launchCommands", "attachCommands", "targetCreateCommands", "processCreateCommands"],
      "Start the target with debug_launch or debug_attach, and give the other commands to debug_command.",
    );
    for (const key of LLDB_COMMAND_LISTS)
      configuration.pass(key, z.array(word).max(MAX_COMMANDS), (commands) => {
        // lldb-dap reads a leading ? or ! as "quietly" and "must succeed".
        configuration.commands.push(...commands.map((command) => command.replace(/^(?:\?!?|!\??)/, "")));
        return harmless();
      });
    // lldb-dap writes the pairs between quotes into a command.
    configuration.pass("sourceMap", sourceMap, (pairs) =>
      pairs.flat().some((path) => /["`\r\n]|\\$/.test(path)) ? ["host"] : networkEffects(pairs),
    );
    configuration.pass("disableASLR", flag);
    passAttachedProgram(configuration, program);
  },
};

/** cppdbg speaks GDB's machine interface, whose commands start with a dash; the adapters take the console's. */
function consoleCommand(text: string, engine: string): string | undefined {
  if (!text.startsWith("-")) return text;
  if (engine === "gdb" && text.startsWith("-gdb-set ")) return text.slice("-gdb-".length);
  return text.match(/^-interpreter-exec console "([^"\\]*)"$/)?.[1];
}

function setupCommands(configuration: Configuration, key: string, engine: string): SetupCommand[] {
  const schema = z.array(z.object({ text: word.trim(), ignoreFailures: flag.optional() })).max(MAX_COMMANDS);
  return (configuration.optional(key, schema) ?? []).flatMap(({ text, ignoreFailures = false }) => {
    // Both adapters always use pretty-printers.
    if (text === "-enable-pretty-printing" || text === "") return [];
    // The stock template has this line, which is not worth a question at every launch.
    if (/^-gdb-set disassembly-flavor (?:intel|att)$/.test(text)) {
      configuration.remark(`${key}: ${text}`);
      return [];
    }
    const command = consoleCommand(text, engine);
    if (command === undefined) configuration.remark(`${key}: ${text} is a command of the machine interface`);
    return command === undefined ? [] : [{ text: command, ignoreFailure: ignoreFailures }];
  });
}

export function cppdbg(configuration: Configuration): DebuggerType {
  const usual = process.platform === "darwin" ? "lldb" : "gdb";
  const mode = configuration.essential("MIMode", z.enum(["gdb", "lldb"])) ?? usual;
  const engine = mode === "gdb" ? "gdb" : "lldb-dap";
  return {
    engine,
    forms: ["program"],
    endpoint: () => configuration.essential("miDebuggerServerAddress", z.string().regex(/^[\w.:[\]-]{0,260}:\d{1,5}$/)),
    settings(_, program) {
      configuration.refuse(["customLaunchSetupCommands"], "Give program, and the commands to debug_command.");
      const map = configuration.optional("sourceFileMap", z.record(word, word)) ?? {};
      configuration.count(networkEffects(map));
      const verb = mode === "gdb" ? "set substitute-path" : "settings append target.source-map";
      const commands = [
        ...Object.entries(map).map((pair) => ({
          text: [verb, ...pair.map((path) => JSON.stringify(path))].join(" "),
          ignoreFailure: true,
        })),
        ...setupCommands(configuration, "setupCommands", engine),
        ...setupCommands(configuration, "postRemoteConnectCommands", engine),
      ];
      configuration.setup.push(...commands);
      configuration.commands.push(...commands.map(({ text }) => text));
      passAttachedProgram(configuration, program);
    },
  };
}

export const cppvsdbg: DebuggerType = { engine: "dbgeng", forms: ["program"] };

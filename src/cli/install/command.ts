import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { RingsideError } from "../../errors.ts";
import { Policy } from "../../safety/policy.ts";
import { loadFlags } from "../config/load.ts";
import { clientsFor, type Listing, type Scope } from "./clients.ts";
import { withEntry } from "./edit.ts";
import { openClientFile } from "./file.ts";

const NAME = "ringside";
/** A client starts the server in a folder of its own choosing. */
const PATH_FLAGS = ["--config", "--audit-log", "--dbgeng-path", "--lib-path", "--source-folder"];

function usage(message: string, verb: string): RingsideError {
  const clients = Object.keys(clientsFor("")).join("|");
  const flags = verb === "install" ? " [the server's flags]" : "";
  return new RingsideError("INVALID_ARGUMENT", message, {
    next: `Usage: ringside-mcp ${verb} ${clients} [--scope user|project|local] [--dry-run]${flags}`,
  });
}

function parse(verb: string, [client = "", ...args]: string[]): { listing: Listing; dryRun: boolean; flags: string[] } {
  const words = args
    .flatMap((word) => /^(--[\w-]+)=(.*)$/s.exec(word)?.slice(1) ?? [word])
    .filter((word) => word !== "--");
  const at = words.indexOf("--scope");
  const scope = at < 0 ? "user" : (words.splice(at, 2)[1] ?? "");
  const clients = clientsFor(process.cwd());
  const scopes = Object.hasOwn(clients, client) ? clients[client] : undefined;
  if (!scopes)
    throw usage(
      client && !client.startsWith("-") ? `There is no client named ${client}.` : "Name a client first.",
      verb,
    );
  const listing = Object.hasOwn(scopes, scope) ? scopes[scope as Scope] : undefined;
  if (!listing) throw usage(`The scopes of ${client} are: ${Object.keys(scopes).join(", ")}.`, verb);
  const flags = words.filter((word) => word !== "--dry-run");
  return { listing, dryRun: flags.length < words.length, flags };
}

/** Flags that the server would refuse are refused now, while somebody is there to read why. */
async function entryFor(flags: string[], { extra }: Listing) {
  const { policy, onClose, http, help, version } = await loadFlags(flags);
  new Policy(policy).checkOnClose(onClose);
  if (http || help || version) throw usage("The client would start a server that does not answer on stdio.", "install");
  if (flags.some((word) => /\bkey=/i.test(word)))
    throw usage("A kernel's key does not belong in a client's file: make it a profile.", "install");
  const args = flags.map((word, at) => (PATH_FLAGS.includes(flags[at - 1] ?? "") ? resolve(word) : word));
  return { ...extra, command: process.execPath, args: [realpathSync(process.argv[1] ?? ""), ...args] };
}

/** `ringside-mcp install|uninstall ARGS`. Returns the exit code. */
export async function runInstall(verb: "install" | "uninstall", args: string[]): Promise<number> {
  const { listing, dryRun, flags } = parse(verb, args);
  if (verb === "uninstall" && flags.length > 0) throw usage(`uninstall does not take ${flags[0]}.`, verb);
  const entry = verb === "install" ? await entryFor(flags, listing) : undefined;
  const file = openClientFile(listing.file);
  const keys = [...listing.keys, NAME];
  const text = withEntry(file.text, listing.file, keys, entry);
  const what = `${keys.join(".")} in ${listing.file}`;
  if (text === file.text) console.log(entry ? `Already set: ${what}` : `Nothing to remove: there is no ${what}`);
  else if (dryRun)
    console.log(entry ? `Would set ${what} to\n${JSON.stringify(entry, undefined, 2)}` : `Would remove ${what}`);
  else {
    const backup = file.replace(text);
    console.log(
      [`${entry ? "Set" : "Removed"} ${what}`, backup && `Backup: ${backup}`, "Restart the client for it to notice."]
        .filter(Boolean)
        .join("\n"),
    );
  }
  return 0;
}

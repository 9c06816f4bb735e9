// Finds a workspace's launch.json, and one configuration in it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { invalid, RingsideError } from "../base/errors.ts";
import { readJsonc } from "../base/jsonc.ts";
import { absolute } from "../base/paths.ts";
import { pathEffects } from "../target/effects.ts";

export type Fields = Record<string, unknown>;

const PLATFORMS = ["windows", "osx", "linux"] as const;
const MAX_NAMES_LISTED = 50;

const fileIn = (workspace: string) => join(workspace, ".vscode", "launch.json");

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const objectsIn = (list: unknown): Fields[] => (Array.isArray(list) ? list.filter(isFields) : []);

export function findWorkspace(cwd: string | undefined, roots: string[]): string {
  if (cwd === undefined) return roots.find((root) => existsSync(fileIn(root))) ?? process.cwd();
  const workspace = absolute(cwd);
  // The file is read before anyone is asked, and merely opening a share sends it the user's credentials.
  if (pathEffects(workspace).length > 0 && !roots.includes(workspace))
    throw invalid(
      "A launch.json is not read from a network path that is not one of the client's roots.",
      "Open that folder in the client, or give program instead.",
    );
  return workspace;
}

export function readConfiguration(workspace: string, name: string): { fields: Fields; inputs: Fields[] } {
  const file = fileIn(workspace);
  if (!existsSync(file))
    throw new RingsideError("FILE_NOT_FOUND", `${file} does not exist.`, {
      next: "Give the folder that holds .vscode as cwd.",
    });
  const { value } = readJsonc(file, { lastKeyWins: true });
  const document = isFields(value) ? value : {};
  const configurations = objectsIn(document.configurations);
  // An accent may be one character or two, and looks the same.
  const isNamed = (fields: Fields) => typeof fields.name === "string" && fields.name.normalize() === name.normalize();
  const found = configurations.find((fields) => fields.name === name) ?? configurations.find(isNamed);
  if (found) return { fields: forThisPlatform(found), inputs: objectsIn(document.inputs) };

  const compound = objectsIn(document.compounds).find(isNamed);
  if (compound)
    throw new RingsideError("UNSUPPORTED", `${JSON.stringify(name)} is a compound of several configurations.`, {
      next: "Launch each of them in a call of its own.",
      detail: listed(Array.isArray(compound.configurations) ? compound.configurations : []),
    });
  throw new RingsideError("INVALID_ARGUMENT", `${file} has no configuration named ${JSON.stringify(name)}.`, {
    next: configurations.length > 0 ? "Give one of these names as launch_config." : "Give program instead.",
    detail: listed(configurations) || undefined,
  });
}

function listed(items: unknown[]): string {
  const names = items.map((item) => (isFields(item) ? item.name : item)).filter((name) => typeof name === "string");
  return names
    .slice(0, MAX_NAMES_LISTED)
    .map((name) => JSON.stringify(name.slice(0, 150)))
    .join("\n");
}

/** As in VS Code, a setting in the platform's block replaces the general one whole. */
export function forThisPlatform(fields: Fields): Fields {
  // Under Wine too, cppvsdbg runs a Windows program.
  const onWindows = process.platform === "win32" || fields.type === "cppvsdbg";
  const block = fields[onWindows ? "windows" : process.platform === "darwin" ? "osx" : "linux"];
  const merged = { ...fields, ...(isFields(block) && block) };
  for (const platform of PLATFORMS) delete merged[platform];
  return merged;
}

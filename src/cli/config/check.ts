import type { z } from "zod";
import { RingsideError } from "../../errors.ts";
import type { JsonDocument } from "../../platform/jsonc.ts";
import { visible } from "../../render/envelope.ts";
import { type Config, configJsonSchema, configSchema, FORMAT_VERSION } from "./schema.ts";

const MAX_PROBLEMS_SHOWN = 10;

type Path = (string | number)[];

function keysAt(path: Path): string[] {
  let node: z.core.JSONSchema._JSONSchema | undefined = configJsonSchema();
  for (const key of path)
    if (typeof node === "object")
      node = node.properties && Object.hasOwn(node.properties, key) ? node.properties[key] : node.additionalProperties;
  return typeof node === "object" ? Object.keys(node.properties ?? {}) : [];
}

function problemsOf(issue: z.core.$ZodIssue): { path: Path; problem: string }[] {
  const path = issue.path as Path;
  if (issue.code !== "unrecognized_keys")
    return [{ path, problem: issue.message.replace(/^Invalid (input|option): /, "") }];
  const problem = `unknown key; the keys here are ${keysAt(path).join(", ")}`;
  return issue.keys.map((key) => ({ path: [...path, key], problem }));
}

/** The document as a configuration, or an error that gives the place and key of each problem. */
export function checkConfig({ value, placeOf }: JsonDocument): Config {
  const version = (value as { version?: unknown } | null)?.version;
  // Its unknown keys would be no mistakes.
  if (typeof version === "number" && version > FORMAT_VERSION)
    throw new RingsideError(
      "INVALID_ARGUMENT",
      `${placeOf(["version"])}: the file has format version ${version}, and this release reads ${FORMAT_VERSION}.`,
      { next: "Upgrade ringside-mcp." },
    );
  const parsed = configSchema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.flatMap(problemsOf);
  const lines = problems
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map(({ path, problem }) => visible(`${placeOf(path)}: ${path.join(".") || "the file"}: ${problem}.`));
  if (problems.length > lines.length) lines.push(`And ${problems.length - lines.length} more.`);
  throw new RingsideError("INVALID_ARGUMENT", lines.join("\n"), { next: "Correct the configuration file." });
}

// sourceMapPathOverrides, as launch.json has them.
import type { AdapterSettings } from "../../debugger/settings.ts";

type Overrides = Record<string, string>;

/** A launch's own replace those of the configuration, pattern by pattern. */
export function overridesOf(options: { sourceMapPathOverrides?: Overrides }, node: AdapterSettings["node"]): Overrides {
  return { ...node?.sourceMapPathOverrides, ...options.sourceMapPathOverrides };
}

/** What the longest pattern that fits makes of a source. `*` is carried over to the path, and `?:*` is dropped. */
export function overridden(source: string, overrides: Overrides): string | undefined {
  for (const [pattern, path] of Object.entries(overrides).sort(([a], [b]) => b.length - a.length)) {
    const carried = captured(pattern, source);
    if (carried !== undefined) return path.replace("*", () => carried);
  }
  return undefined;
}

/** No regular expression is built, so no pattern can be slow. */
function captured(pattern: string, source: string): string | undefined {
  const [first = "", ...rest] = pattern.split(/(\?:\*|\*)/);
  if (!source.startsWith(first)) return undefined;
  let from = first.length;
  let carried: string | undefined;
  for (let part = 0; part < rest.length; part += 2) {
    const literal = rest[part + 1] ?? "";
    const at = part + 2 === rest.length ? source.length - literal.length : source.indexOf(literal, from);
    if (at < from || !source.startsWith(literal, at)) return undefined;
    if (rest[part] === "*") carried ??= source.slice(from, at);
    from = at + literal.length;
  }
  return from === source.length ? (carried ?? "") : undefined;
}

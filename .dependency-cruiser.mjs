// Imports point down. docs/architecture.md explains the layers.

/** Each may import those after it. */
const LAYERS = [
  "cli",
  "setup",
  "mcp",
  "server",
  "tools",
  "safety",
  "launch-json",
  "render",
  "analysis",
  "session",
  "runners",
  "engines",
  "target",
  "symbols",
  "os",
  "formats",
  "base",
];
/** Inside an engine, by the first name under its folder. */
const ENGINE_LAYERS = {
  dbgeng: ["(?:descriptor|engine|diagnose)", "targets", "inspect", "guard", "client", "host", "protocol"],
  dap: ["adapters", "(?:descriptor|cppdbg)", "native", "client", "detach-proxy", "guard", "protocol"],
};

const forbid = (name, from, to) => ({ name, severity: "error", from, to });
const downwards = (folder, layers) =>
  layers
    .slice(1)
    .map((layer, above) =>
      forbid(
        "imports-point-down",
        { path: `^${folder}/${layer}[/.]` },
        { path: `^${folder}/(?:${layers.slice(0, above + 1).join("|")})[/.]` },
      ),
    );

export default {
  forbidden: [
    forbid("no-cycles", {}, { circular: true }),
    forbid("resolvable", {}, { couldNotResolve: true, path: "^[.]" }),
    ...downwards("src", LAYERS),
    ...Object.entries(ENGINE_LAYERS).flatMap(([engine, layers]) => downwards(`src/engines/${engine}`, layers)),
    forbid(
      "only-the-top-knows-engines",
      { pathNot: "^src/(?:engines|setup)/|^src/cli/(?:engines|config/schema)[.]" },
      { path: "^src/engines/" },
    ),
    forbid(
      "engines-stand-alone",
      { path: "^src/engines/([^/]+)/" },
      { path: "^src/engines/", pathNot: "^src/engines/(?:$1|common)/" },
    ),
    forbid(
      "adapters-stand-alone",
      { path: "^src/engines/dap/adapters/(?!custom)([^/]+)/" },
      { path: "^src/engines/dap/adapters/", pathNot: "/adapters/$1/" },
    ),
    forbid("only-mcp-uses-the-sdk", { pathNot: "^src/mcp/" }, { path: "@modelcontextprotocol" }),
  ],
  options: { parser: "swc", doNotFollow: { path: "node_modules" } },
};

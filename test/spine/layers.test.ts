// A layering rule that matches nothing passes silently, so every import between two folders is tried on Biome.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, posix } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { packageCommand } from "../../scripts/run.mjs";
import { CHECKOUT } from "../support/client.ts";

const LAYERS = ["cli", "mcp", "safety", "tools", "render", "debugger", "symbols", "platform"];
const ENGINES = fs.readdirSync(join(CHECKOUT, "src/engines")).map((name) => `engines/${name}`);
const FOLDERS = [...LAYERS, ...ENGINES];
const SDK = "@modelcontextprotocol/sdk/types.js";

function mayImport(from, to) {
  if (to === SDK) return from === "mcp";
  if (from === to) return true;
  if (ENGINES.includes(to)) return from === "cli";
  if (ENGINES.includes(from)) return LAYERS.indexOf(to) >= LAYERS.indexOf("debugger");
  return LAYERS.indexOf(from) < LAYERS.indexOf(to);
}

function probes() {
  const forms = [
    (path) => `import "${path}";`,
    (path) => `export type { T } from "${path}";`,
    (path) => `await import("${path}");`,
  ];
  return FOLDERS.flatMap((from) =>
    [from, `${from}/a/b`].flatMap((folder) =>
      [...FOLDERS, SDK].flatMap((to) => {
        const path = to === SDK ? SDK : posix.relative(folder, `${to}/x.ts`).replace(/^(?!\.)/, "./");
        return forms.map((form) => ({ folder, code: form(path), allowed: mayImport(from, to) }));
      }),
    ),
  );
}

it("knows every folder of src", () => {
  expect(fs.readdirSync(join(CHECKOUT, "src")).sort()).toEqual([...LAYERS, "engines", "errors.ts"].sort());
});

it("has Biome reject exactly the imports that point the wrong way", () => {
  const root = fs.mkdtempSync(join(tmpdir(), "ringside-layers-"));
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  fs.copyFileSync(join(CHECKOUT, "biome.json"), join(root, "biome.json"));
  fs.writeFileSync(join(root, ".gitignore"), "dist/\n");
  const all = [
    ...probes().map((probe, index) => ({ ...probe, file: `src/${probe.folder}/${index}.ts` })),
    { file: "src/errors.ts", folder: "errors.ts", code: 'import "./platform/x.ts";', allowed: false },
  ];
  for (const { file, code } of all) {
    fs.mkdirSync(dirname(join(root, file)), { recursive: true });
    fs.writeFileSync(join(root, file), code);
  }

  const [node, biome] = packageCommand("@biomejs/biome", "biome");
  const args = [biome, "lint", "--reporter=github", "--max-diagnostics=none", "src"];
  const { stdout } = spawnSync(node, args, { cwd: root, encoding: "utf8" });
  const reports = stdout.replaceAll("\\", "/").matchAll(/^::error title=\S+noRestrictedImports,file=.*?(src\/[^,]+)/gm);
  const rejected = new Set([...reports].map(([, file]) => file));
  const misjudged = all.filter(({ file, allowed }) => rejected.has(file) === allowed);
  expect(misjudged.map(({ folder, code }) => `${folder}: ${code}`)).toEqual([]);
});

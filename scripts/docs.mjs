// Writes the generated pages of docs/. With --check it fails if one is out of date, and writes nothing.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "./home.mjs";
import { supportPage } from "./pages/support.mjs";
import { toolsPage } from "./pages/tools.mjs";

for (const [name, text] of Object.entries({ "tools.md": await toolsPage(), "support.md": supportPage() })) {
  const file = join(CHECKOUT, "docs", name);
  if (!process.argv.includes("--check")) writeFileSync(file, text);
  else if (!existsSync(file) || readFileSync(file, "utf8").replaceAll("\r\n", "\n") !== text) {
    console.error(`docs/${name} is out of date. Run: npm run docs`);
    process.exitCode = 1;
  }
}

// Writes the published JSON Schema of the configuration file from its zod schema.
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "./home.mjs";
import { importProduct } from "./lib/product.mjs";

const FILE = "schema/config.schema.json";

const { configJsonSchema } = await importProduct("src/cli/config/schema.ts");
writeFileSync(join(CHECKOUT, FILE), JSON.stringify(configJsonSchema(), null, 2));
execSync(`npx biome format --write ${FILE}`, { cwd: CHECKOUT, stdio: "inherit" });

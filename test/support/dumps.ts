// Other projects' dumps, which lie beside the checkout and are never copied into it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "./client.ts";

export const SHARED_DUMPS = join(CHECKOUT, "..", "shared", "dumps");
export const NO_SHARED_DUMPS = !existsSync(SHARED_DUMPS);
export const NEEDS_SHARED_DUMPS = "skipped where ../shared/dumps is absent";

import { defineConfig } from "vitest/config";

/** `npx vitest run --project NAME` runs one. Only `unit` and `mock` need no debugger. */
const PROJECTS = {
  unit: ["unit/**/*"],
  mock: ["mock/*", "contract/mock"],
  dbgeng: ["engines/dbgeng/**/*", "contract/dbgeng*"],
  minidump: ["engines/minidump/*"],
  hyperdbg: ["engines/hyperdbg/*", "contract/hyperdbg*"],
  dap: ["engines/dap/*", "contract/{debugpy,delve,gdb,lldb-dap}"],
  v8: ["engines/v8/*", "contract/v8"],
  "lldb-mcp": ["engines/lldb-mcp/*"],
  system: ["system/**/*", "contract/deadlines"],
  soak: ["soak/*"],
};

// As in the bundle, C and Python files are imported as their text.
const sourceAsText = {
  name: "source-as-text",
  transform: (text: string, id: string) => (/\.(?:c|py)$/.test(id) ? `export default ${JSON.stringify(text)}` : null),
};

export default defineConfig({
  test: {
    globalSetup: ["test/support/certificates.ts", "test/support/bundle.ts", "test/support/own-wine.ts"],
    // Tests often wait, so one more than CI has cores keeps them busy.
    maxWorkers: 3,
    projects: Object.entries(PROJECTS).map(([name, files]) => ({
      plugins: [sourceAsText],
      test: { name, include: files.map((file) => `test/${file}.test.ts`), testTimeout: 120_000, hookTimeout: 180_000 },
    })),
  },
});

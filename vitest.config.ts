import { defineConfig } from "vitest/config";

// Tests run the bundle in $RINGSIDE_BUNDLE or dist/: build it first with `npm run build`.
export default defineConfig({
  // As in the bundle, a C file is imported as its text.
  plugins: [
    {
      name: "c-as-text",
      transform: (text, id) => (/\.(?:c|py)$/.test(id) ? `export default ${JSON.stringify(text)}` : null),
    },
  ],
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/own-wine.ts"],
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
});

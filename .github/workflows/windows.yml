# Builds the addon with MSVC, and runs the tests that need no Linux tool. `.ci/run` runs them all on Debian.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  msvc:
    runs-on: windows-2022
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    defaults:
      run:
        shell: bash
    env:
      RINGSIDE_HOME: ${{ github.workspace }}\.cache\ringside
    steps:
      - name: Keep line endings as committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - name: Accept the Windows SDK licence, fetch the engine, build with MSVC and pack
        run: npm run package -- --yes
      - run: npm run types
      - name: Tests
        run: >-
          npx vitest run
          test/package/windows.test.ts
          test/contract/mock.test.ts
          test/debugger/output.test.ts
          test/debugger/parsers.test.ts
          test/dump/minidump.test.ts
          test/mock/expressions.test.ts
          test/mock/kernel.test.ts
          test/safety/redact.test.ts
          test/spine/paging.test.ts
          test/spine/replies.test.ts
          test/tools/sessions.test.ts
          test/tools/stops.test.ts
          test/tools/trace.test.ts
      - uses: actions/upload-artifact@v4
        with:
          name: tarball-node-${{ matrix.node }}
          path: ringside-mcp-*.tgz
          if-no-files-found: error

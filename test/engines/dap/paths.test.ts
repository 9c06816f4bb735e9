// A file has one name for its user, and may have another in the symbols.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { PATIENT, run, workshop } from "./programs.ts";

const { folder, write, serve } = workshop();
const [real, link] = ["real", "link"].map((name) => join(folder, name));

beforeAll(async () => {
  write(
    "real/a.c",
    `#include <dlfcn.h>
int main(void) {
  void *mod = dlopen("./mods/a.so", RTLD_NOW);
  int (*plug)(int) = dlsym(mod, "plug");
  return plug(2);
}
`,
  );
  write("real/mods/a.c", "\n\nint plug(int n) {\n  return n - 2;\n}\n");
  symlinkSync(real, link);
  const gcc = (...args) => run("gcc", ["-g", ...args], { cwd: link, env: { ...process.env, PWD: link } });
  await gcc("a.c", "-o", "linked");
  await gcc("a.c", `-fdebug-prefix-map=${link}=/build/shop`, "-o", "mapped");
  await gcc("-shared", "-fPIC", "mods/a.c", "-o", "mods/a.so");
});

test.each(["lldb-dap", "gdb"].flatMap((engine) => ["linked", "mapped"].map((name) => [engine, name])))(
  "%s binds in a program that was built %s, and in its library's file of the same name",
  async (engine, name) => {
    const server = await serve();
    const break_at = [join(real, "a.c:4"), join(real, "mods/a.c:4")];
    const first = await server.ok("debug_launch", { program: join(real, name), engine, break_at, ...PATIENT });
    expect(first.text).toMatch(/breakpoint 1\n.*#0 main a.c:4.*> 4 +int \(\*plug\).*^mod = 0x/ms);
    const second = await server.ok("debug_continue", PATIENT);
    expect(second.head).toMatch(/breakpoint 2$/);
    expect(second.text).toMatch(/#0 plug mods\/a.c:4\n#1 main \w+\/a.c:5/);
  },
);

test.each(["Main.java", "java"])("%s is sent to a declared adapter", async (name) => {
  const program = join(folder, name);
  await run("cp", ["/bin/true", program]);
  expect((await (await serve()).fails("debug_launch", { program })).text).toMatch(/Java program.*Other adapters/s);
});

import * as z from "zod";
import type { SettingTypes } from "../../../../target/descriptor.ts";

/** For each key under `adapters` that no engine has as its own. */
export function customAdapterSchema({ program }: SettingTypes) {
  const extension = z.string().regex(/^\.[^\s\\/]+$/, 'expected an extension such as ".rb"');
  return z
    .strictObject({
      command: z.string().min(1).pipe(program).describe("The adapter's program"),
      args: z.array(z.string()).describe("May have {program}, {args} and {port}, which is then a free one"),
      port: z.int().min(1).max(65_535).describe("The loopback port at which it listens; without it, stdin and stdout"),
      extensions: z.array(extension.toLowerCase()),
      launch: z.record(z.string(), z.unknown()).describe("Added to the arguments of its launch request"),
      exceptionFilters: z
        .strictObject({ uncaught: z.array(z.string()), thrown: z.array(z.string()) })
        .partial()
        .describe("Its filters that are always on, and those that an exception breakpoint adds"),
      launchJson: z
        .strictObject({ type: z.string().min(1), program: z.string().min(1).optional() })
        .describe("Its type in launch.json, and the setting there that names the program"),
      guard: z.enum(["python", "go", "native"]).describe("The language of its expressions; without it, none is proven"),
    })
    .partial()
    .refine(({ command, port }) => command !== undefined || port !== undefined, "needs command or port")
    .refine(({ command, args }) => command !== undefined || args === undefined, "args needs command");
}

export type CustomAdapter = z.output<ReturnType<typeof customAdapterSchema>>;

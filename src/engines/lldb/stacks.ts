import type { Frame, Module, Stack } from "../../debugger/model.ts";
import { hex } from "../../debugger/numbers.ts";
import type { Job } from "../../platform/job.ts";
import { type Prompt, shortJob } from "./prompt.ts";
import { baseName, parseFrames, parseModules } from "./text.ts";

const SYSTEM_PATH = /^(?:\/usr\/lib|\/lib|\/System\/|\[vdso\]|[a-z]:\\windows\\)/i;

export async function readModules(prompt: Prompt): Promise<Module[]> {
  return parseModules((await prompt.inTurn(shortJob(), () => prompt.send("image list"))).text);
}

/** A backtrace names files without their folders; the line table has those. */
async function fullPath(prompt: Prompt, address: bigint, file: string): Promise<string> {
  const { text } = await prompt.send(`image lookup --verbose --address ${hex(address)}`);
  const paths = [/^ *LineEntry: \[\S+\): (.+?):\d+(?::\d+)?\s*$/m, /^ *CompileUnit: .*?file = "(.+?)"/m];
  return paths.map((pattern) => pattern.exec(text)?.[1]).find((path) => path && baseName(path) === file) ?? file;
}

export async function readStack(prompt: Prompt, thread: number, limit: number, job: Job): Promise<Stack> {
  const modules = new Map((await readModules(prompt)).map((module) => [module.name, module]));
  return prompt.inTurn(job, async () => {
    const all = parseFrames(await prompt.ask(`thread backtrace --count ${limit + 1} ${await prompt.indexOf(thread)}`));
    const paths = new Map<bigint, string>();
    const frames: Frame[] = all.slice(0, limit);
    for (const [depth, frame] of frames.entries()) {
      const { address = 0n, source } = frame;
      const { base, path = "" } = modules.get(frame.module ?? "") ?? {};
      frame.system = SYSTEM_PATH.test(path);
      if (base !== undefined) frame.moduleOffset = Number(address - base);
      if (!source || frame.system) continue;
      // A return address may belong to the line after the call.
      const within = depth > 0 ? address - 1n : address;
      const file = paths.get(within) ?? (await fullPath(prompt, within, source.file));
      paths.set(within, file);
      if (baseName(file) === source.file) source.file = file;
    }
    return { frames, truncated: all.length > limit };
  });
}

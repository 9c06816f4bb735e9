import { z } from "zod";
import type { Place, SourcePosition } from "../debugger/model.ts";
import type { Session } from "../debugger/session.ts";
import { readSource } from "../debugger/source.ts";
import { matchesWildcard } from "../debugger/wildcard.ts";
import { RingsideError } from "../errors.ts";
import type { Job } from "../platform/job.ts";
import { moduleNoteRows, moduleRow } from "../render/modules.ts";
import { outputRow } from "../render/output.ts";
import { fileRow, OTHER_VERSION, sourceRows } from "../render/source.ts";
import { sessionResult } from "../render/state.ts";
import { counted } from "../render/text.ts";
import { inFrame, inSession, integer, path, text } from "./arguments.ts";
import { invalid, sessionPlan } from "./plans.ts";
import { defineTool } from "./tool.ts";

const DEFAULT_LINES = 20;

const matcher =
  (pattern = "") =>
  (text: string) =>
    matchesWildcard(`*${pattern}*`, text);

const output = defineTool({
  name: "debug_output",
  group: "core",
  description: "Program output and logpoints; `match` keeps lines with that text.",
  schema: z.strictObject({ ...inSession, cursor: text(32).optional(), match: text(1000).optional() }),
  leastEffects: ["read"],
  effects: ["read"],
  plan(args, context) {
    const session = context.sessions.get(args.session);
    return sessionPlan(session, context, {
      action: "Read the target's output",
      async run() {
        const { lines, dropped, next } = session.output.read(args.cursor);
        const matches = matcher(args.match);
        const rows = lines.filter((line) => matches(line.text)).map(outputRow);
        const notes = [
          ...(dropped > 0 ? [`The first ${counted(dropped, "line")} went to make room for later ones.`] : []),
          ...(rows.length > 0 ? [] : [lines.length > 0 ? "No line matches." : "No output."]),
          `Later output: debug_output with cursor ${next}`,
        ];
        return sessionResult(session, { rows, notes });
      },
    });
  },
});

async function framePosition(session: Session, wanted: Partial<Place>, job: Job): Promise<SourcePosition> {
  const { thread, frame } = await session.place(wanted, job);
  const found = (await session.stack(thread, frame + 1, job)).frames[frame];
  if (!found) throw new RingsideError("NO_SUCH_FRAME", `Thread ${thread} has no frame ${frame}.`);
  if (found.source) return found.source;
  throw new RingsideError("SOURCE_UNAVAILABLE", `Frame ${frame} has no source line.`, {
    next: "Name a file or another frame; debug_modules says which modules have symbols.",
  });
}

const source = defineTool({
  name: "debug_source",
  group: "core",
  description: "Source around a line (default: the frame's).",
  schema: z.strictObject({
    ...inFrame,
    file: path.optional(),
    line: integer(1).optional(),
    count: integer(1, 2000).optional(),
  }),
  leastEffects: ["read"],
  effects: ["read"],
  plan(args, context) {
    const session = context.sessions.get(args.session);
    return sessionPlan(session, context, {
      action: `Read the source of ${args.file ?? "the frame"}`,
      async run() {
        const { file, line: current }: { file: string; line?: number } =
          args.file === undefined
            ? await framePosition(session, args, context.job)
            : { file: session.sourceFiles.expand(args.file) };
        const { path, lines, differs } = await readSource(session, file, context.sourceRoots);
        const [line, count] = [args.line ?? current ?? 1, args.count ?? DEFAULT_LINES];
        if (line > Math.max(1, lines.length))
          throw invalid(`The file has ${counted(lines.length, "line")}, so no line ${line}.`);
        const first = Math.max(1, line - Math.floor((count - 1) / 2));
        const shown = lines.slice(first - 1, first - 1 + count);
        return sessionResult(session, {
          rows: [fileRow(path, true), ...sourceRows(shown, first, current)],
          notes: [
            ...(differs ? [OTHER_VERSION] : []),
            ...(shown.length < lines.length ? [`The file has ${lines.length} lines.`] : []),
          ],
        });
      },
    });
  },
});

const modules = defineTool({
  name: "debug_modules",
  group: "core",
  description: "Modules and their symbol status; with `match`, also paths and where symbols were sought.",
  schema: z.strictObject({ ...inSession, match: text(1000).optional() }),
  leastEffects: ["read"],
  effects: ["read"],
  plan({ session: id, match }, context) {
    const session = context.sessions.get(id);
    return sessionPlan(session, context, {
      action: "List the modules",
      async run() {
        session.readable();
        const all = await session.target.modules();
        const matches = matcher(match);
        const byName = all.filter(({ name }) => matches(name));
        const found = byName.length > 0 ? byName : all.filter(({ path }) => matches(path ?? ""));
        const rows = found.flatMap((module) =>
          match === undefined ? [moduleRow(module, false)] : [moduleRow(module, true), ...moduleNoteRows(module)],
        );
        const notes = found.length > 0 ? [] : [`None of the ${counted(all.length, "module")} matches.`];
        return sessionResult(session, { rows, notes });
      },
    });
  },
});

const more = defineTool({
  name: "debug_more",
  group: "core",
  description: "The next page of a cut result.",
  schema: z.strictObject({ cursor: text(64) }),
  leastEffects: ["read"],
  effects: ["read"],
  plan: ({ cursor }, { pages }) => ({
    effects: ["read"],
    action: "Read on in an earlier result",
    run: async () => pages.next(cursor),
  }),
});

export const READING_TOOLS = [output, source, modules, more];

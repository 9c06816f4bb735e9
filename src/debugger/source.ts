import { type SourceText, splitLines } from "../symbols/source.ts";
import type { Session } from "./session.ts";

export type SourceRoots = () => Promise<string[]>;

/** From the target if it carries the text, else from the folders in which source may be read. */
export async function readSource(session: Session, file: string, roots: SourceRoots): Promise<SourceText> {
  const { target, sourceFiles } = session;
  const carried = await target.sources?.read(file);
  if (carried !== undefined) return { path: file, lines: splitLines(carried) };
  return sourceFiles.read(file, [...target.info.folders, ...(await roots())], await target.sourceChecksum?.(file));
}

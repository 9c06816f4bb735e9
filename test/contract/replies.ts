// Reads the rows of a reply in the text format.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { expect } from "vitest";
import type { Reply, TestServer } from "../support/client.ts";
import type { ExpectedFrame, Line, Shown } from "./description.ts";

export function stateOf(reply: Reply): string {
  return reply.head.replace(/^s\S+ /, "");
}

/** A call with a short deadline may answer before its engine has started. Returns the first reply from after that. */
export async function onceOpen(server: Pick<TestServer, "call">, opening: Promise<Reply>): Promise<Reply> {
  let reply = await opening;
  while (reply.text.includes("It is still being opened"))
    reply = await server.call("debug_wait", { session: reply.session, timeout_ms: 50 });
  return reply;
}

export function locationOf({ file, line }: Pick<Line, "file" | "line">): string {
  return `${basename(file)}:${line}`;
}

/** Each frame's row, without its number and marks. */
export function framesOf(lines: string[]): string[] {
  return lines.flatMap((line) => line.match(/^#\d+ (.*?)(?: \(shown\))?$/)?.[1] ?? []);
}

export function isFrame(row: string | undefined, frame: ExpectedFrame): boolean {
  if ("line" in frame) return row === `${frame.function} ${locationOf(frame)}`;
  return row?.startsWith(`${frame.function} `) ?? false;
}

export function variableOf(reply: Reply, name: string): { value: string; ref: string | undefined } {
  const row = reply.body.find((line) => line.startsWith(`${name} = `));
  if (!row) throw new Error(`No value of ${name} in:\n${reply.text}`);
  const [, value = "", ref] = row.slice(name.length + 3).match(/^(.*?)(?: (@\d+))?$/) ?? [];
  return { value, ref };
}

export function namesOf(reply: Reply): string[] {
  return reply.body.flatMap((line) => line.match(/^([^\s>]\S*) = /)?.[1] ?? []);
}

export function outputOf(reply: Reply, stream: string): string[] {
  return reply.body.filter((line) => line.startsWith(`${stream}: `)).map((line) => line.slice(stream.length + 2));
}

export function expectValues(reply: Reply, values: Record<string, Shown> = {}): void {
  for (const [name, expected] of Object.entries(values)) {
    const { value } = variableOf(reply, name);
    if (typeof expected === "string") expect(value, name).toBe(expected);
    else expect(value, name).toMatch(expected);
  }
}

export function expectLines(reply: Reply, patterns: RegExp[]): void {
  for (const pattern of patterns) expect(reply.body, reply.text).toContainEqual(expect.stringMatching(pattern));
}

/** The marked source line is the one in the file on disk. */
export function expectSource(reply: Reply, { file, line }: Line): void {
  const marked = reply.body.flatMap((row) => row.match(/^> (\d+)\s+(.*)$/)?.slice(1) ?? []);
  expect(marked, reply.text).toEqual([String(line), readFileSync(file, "utf8").split("\n")[line - 1]?.trim()]);
}

/** The reply shows this frame, with its source and locals. */
export function expectShown(reply: Reply, frame: ExpectedFrame): void {
  const marked = reply.body.filter((line) => line.endsWith(" (shown)"));
  expect(isFrame(framesOf([...marked, ...reply.body])[0], frame), `${frame.function} in\n${reply.text}`).toBe(true);
  if ("line" in frame) expectSource(reply, frame);
  expectValues(reply, frame.locals);
}

export function bytesOf({ body }: { body: string[] }): Buffer {
  return Buffer.from(body.map((row) => row.split("  ")[1]?.replaceAll(" ", "")).join(""), "hex");
}

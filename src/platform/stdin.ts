import type { Writable } from "node:stream";
import { RingsideError } from "../errors.ts";

const MAX_UNREAD_INPUT = 2 ** 20;

/** Refuses where the program has closed its input or fallen behind, so that nothing piles up in the server. */
export function feedStdin(stdin: Writable | null | undefined, text: string): void {
  if (!stdin?.writable || stdin.writableLength > MAX_UNREAD_INPUT)
    throw new RingsideError("WRITE_FAILED", "The program takes no input now.", {
      next: "Let it run and read what it has.",
    });
  stdin.write(text);
}

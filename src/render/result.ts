export type FieldValue = string | number | boolean | undefined;

/** One line of what a target said. The text format shows `text`; the others show `kind` with `fields`, or `text` if none. */
export interface Row {
  kind: string;
  text: string;
  fields?: Record<string, FieldValue>;
}

/** What a tool answers, before it is paged, formatted and wrapped. */
export interface Result {
  /** The session that the result is about. With `state` it makes the first line: `s1 stopped: breakpoint 1`. */
  session?: string;
  /** Our own words: the session's state, or a headline where there is no session. */
  state: string;
  /** Shown inside the untrusted envelope, in pages if need be. */
  rows: Row[];
  /** Our own words, shown after the envelope. Never a target's text. */
  notes: string[];
}

/** Rows and notes that make up part of a result. */
export interface Section {
  rows?: Row[];
  notes?: string[];
}

export function joined(...sections: Section[]): Required<Section> {
  return { rows: sections.flatMap(({ rows }) => rows ?? []), notes: sections.flatMap(({ notes }) => notes ?? []) };
}

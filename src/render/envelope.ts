// Keeps a target's text from passing for ours, or from hiding anything from the person who reads along.

const PLAIN = /^[\t -~]*$/;
/** Controls but the tab, direction marks, line separators, lone surrogates, and whatever else has no glyph. */
const UNSEEN = /(?!\t)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
const TAG_START = /<(?=\s*(?:\/\s*)?untrusted)/gi;

function visibleEscape(character: string): string {
  if (character === "\n") return "\\n";
  if (character === "\r") return "\\r";
  const digits = (character.codePointAt(0) ?? 0).toString(16);
  if (digits.length <= 2) return `\\x${digits.padStart(2, "0")}`;
  return digits.length <= 4 ? `\\u${digits.padStart(4, "0")}` : `\\u{${digits}}`;
}

/** One line in which every character can be seen. */
export function visible(text: string): string {
  return PLAIN.test(text) ? text : text.replace(UNSEEN, visibleEscape);
}

/** A visible line that holds nothing like the envelope's tags. */
export function inert(text: string): string {
  return visible(text).replace(TAG_START, "\\x3c");
}

/** `inert` for a JSON text, in escapes that parse back to what was there. */
export function visibleJson(text: string): string {
  const json = text.replace(TAG_START, "\\u003c");
  if (PLAIN.test(json)) return json;
  const escapeUnit = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(UNSEEN, (character) => character.split("").map(escapeUnit).join(""));
}

/** The id is random so that a target cannot close the envelope; its look-alike tags are escaped as well. */
export function envelope(lines: string[]): string {
  const id = crypto.randomUUID().slice(0, 6);
  return `<untrusted ${id}>\n${lines.map(visible).join("\n").replace(TAG_START, "\\x3c")}\n</untrusted ${id}>`;
}

// Frames' names.
import type { Frame } from "../../../../target/model.ts";

/** lldb 19 tells a frame's module in no other way. */
// biome-ignore lint/suspicious/noTemplateCurlyInString: LLDB's own format
export const FRAME_FORMAT = "{${module.file.basename}}`{${function.name-without-args}}";

const RUST_HASH = /::h[\da-f]{16}$/;
const RUST_ESCAPES: Record<string, string> = { LT: "<", GT: ">", LP: "(", RP: ")", C: ",", RF: "&", BP: "*", SP: "@" };

export function tidyFrame(frame: Frame): Frame {
  const [, module = frame.module, whole = ""] = /^(?:([^`]*)`)?(.*)$/s.exec(frame.function ?? "") ?? [];
  const names = whole.split(" [inlined] ");
  // Rust's type arguments are often longer than all the rest of a stack.
  const name = readable(names.at(-1) ?? "").replace(/::<.*>$/, "");
  return {
    ...frame,
    module: module || undefined,
    function: name && !name.startsWith("___lldb_unnamed") ? name : undefined,
    inlined: names.length > 1 || undefined,
  };
}

/** LLDB leaves Rust's older mangling half undone. */
export function readable(name: string): string {
  if (!RUST_HASH.test(name)) return name;
  return name
    .replace(RUST_HASH, "")
    .replace(/(^|::)_\$/g, "$1$")
    .replaceAll("..", "::")
    .replace(/\$(?:u([\da-f]{2})|([A-Z]+))\$/g, (whole, code?: string, word = "") =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (RUST_ESCAPES[word] ?? whole),
    );
}

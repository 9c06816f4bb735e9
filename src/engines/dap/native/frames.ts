// Whose code a frame of C, C++ or Rust is.
import { isAbsolute } from "node:path";
import type { Frame } from "../../../target/model.ts";
import { isSanitizerFrame } from "../../../target/sanitizers.ts";

const RUST_LIBRARY = /^\/(?:rustc|rust\/deps|usr\/src\/rustc[^/]*)\/|[\\/]rustlib[\\/]|^library\/\w+\/src\//;
const SYSTEM_SOURCE = /^\/usr\/(?:include|lib)\/|[\\/](?:\.cargo[\\/]registry|include[\\/]c\+\+)[\\/]/;
const SYSTEM_MODULE = /^(?:lib(?:c|m|pthread|gcc_s|stdc\+\+|c\+\+(?:abi)?|system_\w+)[.-]|ld-|dyld$)/;
/** Some have their type arguments and their result's type before the name. */
const TEST_FRAMEWORK = /^(?:\w+ )?testing::|^RUN_ALL_TESTS\b/;

/** Rust's library, GoogleTest and the sanitizers, each of which puts dozens of frames on a stack. */
export function isCollapsible(frame: Frame): boolean {
  const { function: name = "", source } = frame;
  const isRusts = source ? RUST_LIBRARY.test(source.file) : name.startsWith("core::");
  return isRusts || TEST_FRAMEWORK.test(name) || isSanitizerFrame(frame);
}

export function isSystem(frame: Frame): boolean {
  const { module = "", source } = frame;
  // Distributions build with relative paths; a user's build may too, so the module decides for those.
  if (!source || SYSTEM_MODULE.test(module) || isCollapsible(frame)) return true;
  return isAbsolute(source.file) && SYSTEM_SOURCE.test(source.file);
}

// Whose code a frame of C, C++ or Rust is.
import { isAbsolute } from "node:path";
import type { Frame } from "../../../target/model.ts";
import { isFramework } from "../../common/frameworks.ts";

const SYSTEM_SOURCE = /^\/usr\/(?:include|lib)\/|[\\/](?:\.cargo[\\/]registry|include[\\/]c\+\+)[\\/]/;
const SYSTEM_MODULE = /^(?:lib(?:c|m|pthread|gcc_s|stdc\+\+|c\+\+(?:abi)?|system_\w+)[.-]|ld-|dyld$)/;

/** Without its sources, Rust's library is told by its names. */
export const isCollapsible = (frame: Frame) =>
  isFramework(frame) || (!frame.source && frame.function?.startsWith("core::") === true);

export function isSystem(frame: Frame): boolean {
  const { module = "", source } = frame;
  // Distributions build with relative paths; a user's build may too, so the module decides for those.
  if (!source || SYSTEM_MODULE.test(module) || isCollapsible(frame)) return true;
  return isAbsolute(source.file) && SYSTEM_SOURCE.test(source.file);
}

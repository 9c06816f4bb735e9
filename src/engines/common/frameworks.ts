import { isRustLibrary } from "../../symbols/library-sources.ts";
import type { Frame } from "../../target/model.ts";
import { isSanitizerFrame } from "../../target/sanitizers.ts";

/** Some have their type arguments and their result's type before the name. */
const TEST_FRAMEWORK = /^(?:\w+ )?testing::|^RUN_ALL_TESTS\b/;

/** Rust's library, GoogleTest and the sanitizers, each of which puts dozens of frames on a stack. */
export function isFramework(frame: Frame): boolean {
  return (
    isRustLibrary(frame.source?.file ?? "") || TEST_FRAMEWORK.test(frame.function ?? "") || isSanitizerFrame(frame)
  );
}

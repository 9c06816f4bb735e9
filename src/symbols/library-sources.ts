// Source files that are not the project's own, told by their paths in either system's spelling.

const RUST_LIBRARY =
  /^[\\/](?:rustc|rust[\\/]deps|usr[\\/]src[\\/]rustc[^/]*)[\\/]|[\\/]rustlib[\\/]|^library\/\w+\/src\//;
const IN_RUST_CRATE = /(?:^|[\\/])(?:core|alloc|std|test)[\\/]src[\\/]/;
const INSTALLED = /[\\/](?:node_modules|(?:site|dist)-packages|vendor|third_party|_deps|\.cargo[\\/]registry)[\\/]/;

export const isRustLibrary = (file: string) => RUST_LIBRARY.test(file);

export const isInstalled = (file: string) => INSTALLED.test(file) || isRustLibrary(file);

/** Every Rust program holds a dozen of its library's `lib.rs`. They are meant only by a path that says so. */
export const mayBeMeant = (recorded: string, written: string) =>
  !isRustLibrary(recorded) || isRustLibrary(written) || IN_RUST_CRATE.test(written);

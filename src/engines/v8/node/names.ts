export const PRELOAD_NAME = "ringside-preload.cjs";
/** Names the folder in which each Node process of a launch announces its inspector. */
export const FOLDER_VARIABLE = "RINGSIDE_INSPECT";
/** Set where a debugged process is to keep that folder from its children. */
export const ALONE_VARIABLE = "RINGSIDE_INSPECT_ALONE";
/** Set in a test run. */
export const TEST_VARIABLE = "RINGSIDE_INSPECT_TESTS";
/** On Windows, a file named after a process's id with this ending is there for just as long as the process. */
export const TOKEN_ENDING = ".alive";
/** A function of `process` under this symbol has packages held as they load, too. */
export const PACKAGES_SYMBOL = "ringside.holdPackages";

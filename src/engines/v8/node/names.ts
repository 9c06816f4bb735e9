export const PRELOAD_NAME = "ringside-preload.cjs";
/** Names the folder in which each Node process of a launch announces its inspector. */
export const FOLDER_VARIABLE = "RINGSIDE_INSPECT";

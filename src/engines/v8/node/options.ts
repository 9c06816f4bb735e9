import type { AdapterSettings } from "../../../debugger/settings.ts";

/** What launch.json's node type passes on. Its reader has checked the types. */
export interface NodeOptions {
  runtimeExecutable?: string;
  runtimeArgs?: string[];
  sourceMapPathOverrides?: Record<string, string>;
}

export function overridesOf(options: NodeOptions, settings: AdapterSettings["node"]): Record<string, string> {
  return { ...settings?.sourceMapPathOverrides, ...options.sourceMapPathOverrides };
}

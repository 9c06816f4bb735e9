import { attach } from "./attach.ts";
import { breakpoints } from "./breakpoints.ts";
import { command } from "./command.ts";
import { DUMP_TOOLS } from "./dumps.ts";
import { EXECUTION_TOOLS } from "./execution.ts";
import { groupDumps } from "./group-dumps.ts";
import { hook } from "./hooks.ts";
import { INSPECTION_TOOLS } from "./inspection.ts";
import { launch } from "./launch.ts";
import { NATIVE_TOOLS } from "./native.ts";
import { profile } from "./profile.ts";
import { READING_TOOLS } from "./reading.ts";
import { SESSION_TOOLS } from "./sessions.ts";
import { test } from "./test.ts";
import type { Tool } from "./tool.ts";
import { trace } from "./trace.ts";
import { write } from "./write.ts";

export const TOOLS: readonly Tool[] = [
  launch,
  attach,
  test,
  trace,
  ...SESSION_TOOLS,
  ...INSPECTION_TOOLS,
  ...READING_TOOLS,
  command,
  breakpoints,
  ...EXECUTION_TOOLS,
  write,
  ...NATIVE_TOOLS,
  ...DUMP_TOOLS,
  groupDumps,
  hook,
  profile,
];

// What the operator tells the engines, through the configuration file.

/** A debug adapter that Ringside has no knowledge of. It has a command, a port, or both. */
export interface CustomAdapter {
  /** The program to start. Without `port` it speaks on stdin and stdout. */
  command?: string;
  args?: string[];
  /** The loopback port at which it listens. */
  port?: number;
  /** The programs that it takes, such as ".rb". In lower case. */
  extensions?: string[];
  /** Added to the arguments of its launch request. */
  launch?: Record<string, unknown>;
  /** The language of its expressions. Without it, none is proven harmless. */
  guard?: "python" | "go" | "native";
}

/** Programs are absolute paths, or bare names to look for on PATH. */
export interface AdapterSettings {
  go?: { path?: string; buildFlags?: string };
  python?: { pythonPath?: string };
  node?: { nodePath?: string; sourceMapPathOverrides?: Record<string, string> };
  lldb?: { path?: string };
  gdb?: { path?: string };
  chrome?: { path?: string };
  /** Every other name under `adapters`. */
  custom: Record<string, CustomAdapter>;
}

/** A target that the operator named. It has exactly one of `pid`, `endpoint` and `kernel`. */
export interface AttachProfile {
  engine?: string;
  pid?: number;
  endpoint?: string;
  /** A DbgEng connection string. */
  kernel?: string;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"] as const;

/** Resolves with the exit code when a signal or a fault ends the server. */
export function processEnding(warn: (message: string) => void): Promise<number> {
  return new Promise((resolve) => {
    // With its reader gone, a warning has nowhere to go; it must not become a second fault.
    process.stderr.on("error", () => {});
    for (const signal of SIGNALS) process.on(signal, () => resolve(0));
    // One session's stray rejection must not cost the others.
    process.on("unhandledRejection", (reason) => warn(`Unexpected failure: ${stackOf(reason)}`));
    process.on("uncaughtException", (error) => {
      warn(`Shutting down after an unexpected failure: ${stackOf(error)}`);
      resolve(1);
    });
  });
}

function stackOf(error: unknown): string {
  return (error instanceof Error && error.stack) || String(error);
}

import type { OpenRequest } from "./engine.ts";

/** The language of a test run, by its first word. Undefined for any other request. */
export function testLanguage(request: OpenRequest): "python" | "go" | "javascript" | undefined {
  if (request.kind !== "launch" || request.form !== "test") return undefined;
  const name = request.program.replace(/^.*[\\/]|\.(?:exe|cmd)$/gi, "").toLowerCase();
  if (/^(?:python[\d.]*|py|pytest(?:-3)?|py\.test|unittest)$/.test(name)) return "python";
  return name === "go" ? "go" : "javascript";
}

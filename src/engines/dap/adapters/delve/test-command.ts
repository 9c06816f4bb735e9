// Turns a `go test` command into what Delve takes: one package, build flags, and flags for the test binary.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { LaunchRequest } from "../../../../debugger/engine.ts";
import { RingsideError } from "../../../../errors.ts";
import { inheritedEnvironment } from "../../../../platform/environment.ts";
import { type Job, timeLeft } from "../../../../platform/job.ts";

const TEST_SWITCH = /^(?:v|short|failfast|fullpath|benchmem)$/;
const TEST_VALUE = /^(?:run|skip|count|cpu|parallel|timeout|shuffle|list|bench|benchtime)$/;
const BUILD_SWITCH = /^(?:a|race|msan|asan|buildvcs|modcacherw)$/;
const BUILD_VALUE = /^(?:tags|mod|modfile|overlay|ldflags|vet|p)$/;
const FOLDERS_WITH_TESTS = "{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}";
const FOLDERS_SHOWN = 30;

function parse([verb, ...words]: string[]) {
  if (verb !== "test")
    throw new RingsideError("INVALID_ARGUMENT", "Go's tests run through `go test`.", {
      next: "Give it as in `go test -run TestName ./pkg`.",
    });
  const packages: string[] = [];
  const buildFlags: string[] = [];
  // Of two goroutines that fail at the same moment, Delve would report one.
  const args = ["-test.parallel=1"];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, name, attached] = /^--?(?:test\.)?([^=]*)(=.*)?$/s.exec(word) ?? [];
    const value = () => attached ?? `=${words.shift() ?? ""}`;
    if (name === undefined) packages.push(word);
    else if (name === "args") args.push(...words.splice(0));
    else if (TEST_SWITCH.test(name)) args.push(`-test.${name}${attached ?? ""}`);
    else if (TEST_VALUE.test(name)) args.push(`-test.${name}${value()}`);
    else if (BUILD_SWITCH.test(name)) buildFlags.push(word);
    else if (BUILD_VALUE.test(name)) buildFlags.push(`-${name}${value()}`);
    else
      throw new RingsideError("INVALID_ARGUMENT", "That flag of `go test` does not apply under the debugger.", {
        detail: word,
        next: "Leave it out, or put it after -args if the tests define it.",
      });
  }
  return { packages, buildFlags, args };
}

/** The same run, as the launch of a package's folder. `path` puts `go` within reach. */
export async function asPackage(request: LaunchRequest, path: object, job: Job): Promise<LaunchRequest> {
  const { packages, buildFlags, args } = parse(request.args);
  const selecting = buildFlags.filter((flag) => /^-(?:tags|mod|modfile|overlay)=/.test(flag));
  const env = { ...inheritedEnvironment(), ...path, ...request.env };
  const { stdout } = await promisify(execFile)(
    "go",
    ["list", "-find", "-f", FOLDERS_WITH_TESTS, ...selecting, ...packages],
    { cwd: request.cwd, env, signal: job.signal, timeout: Math.max(Math.ceil(timeLeft(job)), 1), windowsHide: true },
  ).catch(({ stderr, killed }: { stderr?: string; killed?: boolean }) => {
    if (job.signal.aborted) throw new RingsideError("CANCELLED", "The call was cancelled.");
    if (killed) throw new RingsideError("TIMEOUT", "Go did not list the packages in time.");
    throw new RingsideError("LAUNCH_FAILED", "Go could not find the packages.", {
      detail: stderr,
      next: "Give the module's folder as cwd, and a package inside it.",
    });
  });
  const folders = stdout.split(/\r?\n/).filter(Boolean);
  const [folder] = folders;
  if (!folder)
    throw new RingsideError("INVALID_ARGUMENT", "No package there has test files.", {
      next: "Name one that has, as in `go test ./pkg`. `go test ./...` finds them.",
    });
  if (folders.length > 1)
    throw new RingsideError(
      "INVALID_ARGUMENT",
      `${folders.length} packages have tests, and Delve runs one at a time.`,
      {
        detail: folders.slice(0, FOLDERS_SHOWN).join("\n"),
        next: "Name one of them, as in `go test ./pkg`.",
      },
    );
  const options = { mode: "test", buildFlags: buildFlags.length > 0 ? buildFlags : undefined };
  return { ...request, form: "program", program: folder, cwd: folder, args, options };
}

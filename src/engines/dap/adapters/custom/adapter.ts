import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { dirname } from "node:path";
import { type Endpoint, type TcpAddress, tcpAddress } from "../../../../base/endpoint.ts";
import { invalid, RingsideError, unsupported } from "../../../../base/errors.ts";
import { findPrograms } from "../../../../os/find-program.ts";
import { check, type Finding } from "../../../../target/doctor.ts";
import type { AttachRequest, LaunchRequest } from "../../../../target/requests.ts";
import type { Adapter, AdapterSession } from "../../client/adapter.ts";
import { plainCrash } from "../../client/execution.ts";
import type { LaunchSpec } from "../../client/transport.ts";
import { goEffects, nativeEffects } from "../../guard/expressions.ts";
import { callsPythonBuiltin, pythonEffects } from "../../guard/python.ts";
import { checkedRead, notARead } from "../debugpy/reads.ts";
import type { CustomAdapter } from "./settings.ts";

const GUARDS = { python: pythonEffects, go: goEffects, native: nativeEffects };

export function customAdapter(name: string, custom: CustomAdapter): Adapter {
  return {
    createSession: () => ({
      // In a language that is not known even a bare name may be a call, as Ruby's `exit` is.
      expressionEffects: custom.guard && GUARDS[custom.guard],
      ...(custom.exceptionFilters && exceptionHooks(custom.exceptionFilters)),
      ...(custom.guard === "python" && {
        mayProveToExecute: callsPythonBuiltin,
        checkedRead: (expression: string) => checkedRead(expression, false),
        notARead,
      }),
    }),
    async launchSpec(request) {
      if (request.kind === "attach") return attachSpec(name, custom, request);
      if (request.kind === "dump" || request.form !== "program")
        throw unsupported(
          `${name} only launches a program or attaches.`,
          "Give program, pid or endpoint, or use another engine.",
        );
      const { program, args, cwd = dirname(program), env, stopOnEntry, options } = request;
      return {
        ...(await reachFor(name, custom, { program, args, cwd, env })),
        verb: "launch",
        arguments: { ...custom.launch, ...options, program, args, cwd, env, stopOnEntry },
      };
    },
  };
}

function exceptionHooks({
  uncaught = [],
  thrown = [],
}: NonNullable<CustomAdapter["exceptionFilters"]>): AdapterSession {
  return {
    exceptionFilters: { always: uncaught, thrown },
    async crash(stopped, ask) {
      const info = await ask();
      const crash = plainCrash(stopped, info);
      // Without exceptionInfo, only the text has the class, as in `#<KeyError: key not found>`.
      const code = info?.exceptionId ?? /[A-Z][\w.]*(?:::\w+)*/.exec(crash.summary)?.[0] ?? crash.code;
      return { ...crash, code, caught: crash.caught || uncaught.length === 0 };
    },
  };
}

/** The protocol leaves attach's arguments to each adapter, so the pid goes by both of its usual names. */
async function attachSpec(name: string, custom: CustomAdapter, request: AttachRequest): Promise<LaunchSpec> {
  const { pid, endpoint, options } = request;
  const way = endpoint === undefined ? await reachFor(name, custom) : { address: addressOf(endpoint) };
  return { ...way, verb: "attach", arguments: { ...options, pid, processId: pid } };
}

/** An adapter whose arguments name the program is the program's process, and so runs in its folder and environment. */
async function reachFor(
  name: string,
  custom: CustomAdapter,
  launch?: Pick<LaunchRequest, "program" | "args" | "cwd" | "env">,
) {
  const has = (word: string) => custom.args?.some((arg) => arg.includes(word));
  if (has("{program}") && !launch)
    throw unsupported(
      `${name} starts with a program, and so cannot attach to a pid.`,
      "Start it listening, and give endpoint.",
    );
  const port = custom.port ?? (has("{port}") ? await freePort() : undefined);
  const fill = (arg: string) =>
    arg.replace(/\{(?:program|port)\}/g, (word) => (word === "{port}" ? `${port}` : (launch?.program ?? "")));
  const args = custom.args?.flatMap((arg) => (arg === "{args}" ? (launch?.args ?? []) : fill(arg)));
  const { start, address } = reach(name, { ...custom, port, args });
  return {
    address,
    start: start && has("{program}") ? { ...start, cwd: launch?.cwd, env: launch?.env } : start,
  };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

function reach(name: string, { command, args = [], port }: CustomAdapter): Pick<LaunchSpec, "start" | "address"> {
  const address = port === undefined ? undefined : { host: "127.0.0.1", port };
  if (command === undefined) return { address };
  const [path] = findPrograms(command);
  if (path) return { address, start: { command: path, args } };
  throw new RingsideError("ENGINE_MISSING", `The adapter ${name} needs ${command}, which was not found.`, {
    next: `Install it, or correct adapters.${name}.command in the configuration.`,
  });
}

function addressOf(endpoint: Endpoint): TcpAddress {
  const address = tcpAddress(endpoint);
  if (address) return address;
  throw invalid("That is not an adapter's address.", "Write HOST:PORT.");
}

/** It is neither started nor contacted: nothing is known of its flags. */
export function diagnose(name: string, custom: CustomAdapter): Promise<Finding[]> {
  return check("adapter", () => {
    const { start, address } = reach(name, custom);
    return { path: start?.command, note: address && `port ${address.port}, not contacted` };
  });
}

import { lookup } from "node:dns/promises";
import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";
import { RingsideError } from "../../errors.ts";
import { windowsKoffi } from "./koffi.ts";
import type { Connection, HyperDbgSettings } from "./settings.ts";

const NAME = "libhyperdbg.dll";

export function locateLibrary({ library, connection }: HyperDbgSettings): string {
  const onPath = () =>
    (process.env.PATH ?? "")
      .split(delimiter)
      .filter(Boolean)
      .map((folder) => join(folder, NAME));
  const path = (library ? [library, join(library, NAME)] : onPath()).find(
    (candidate) => existsSync(candidate) && statSync(candidate).isFile(),
  );
  if (!path)
    throw new RingsideError(
      "ENGINE_MISSING",
      library ? `There is no library at ${library}.` : `${NAME} is not on PATH.`,
      {
        next: `Unpack a release of HyperDbg, v0.22 or later, and start the server with --lib-path to its ${NAME}.`,
      },
    );
  const driver = join(dirname(path), "hyperkd.sys");
  if (connection.mode === "local" && !existsSync(driver))
    throw new RingsideError("ENGINE_MISSING", `Local VMI needs HyperDbg's driver at ${driver}.`, {
      next: "Point --lib-path into a whole release of HyperDbg.",
    });
  return path;
}

/** The folder or file from which the host loads koffi. */
export function locateKoffi(): string {
  if (process.platform === "win32") return createRequire(import.meta.url).resolve("koffi");
  const { module } = windowsKoffi();
  if (existsSync(module)) return module;
  throw new RingsideError("ENGINE_MISSING", `koffi for Windows is missing from ${module}.`, {
    next: "Run `ringside-mcp setup hyperdbg`.",
  });
}

/** The library takes dotted IPv4 only. */
export async function withAddress(connection: Connection): Promise<Connection> {
  if (connection.mode !== "network") return connection;
  const found = await lookup(connection.host, { family: 4 }).catch(() => undefined);
  if (found) return { ...connection, host: found.address };
  throw new RingsideError("ATTACH_FAILED", `${connection.host} has no IPv4 address.`, {
    next: "Correct --remote-net.",
  });
}

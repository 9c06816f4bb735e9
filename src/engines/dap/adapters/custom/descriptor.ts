import { extname } from "node:path";
import { isLoopbackHost, tcpAddress } from "../../../../base/endpoint.ts";
import type { EngineDescriptor } from "../../../../target/descriptor.ts";
import { launchedProgram } from "../../../common/claims.ts";
import { LIVE_CAPABILITIES, loaderOf } from "../../descriptor.ts";
import type { CustomAdapter } from "./settings.ts";
/** An adapter that the operator declared in the configuration. */
export function customDescriptor(name: string, custom: CustomAdapter): EngineDescriptor {
  return {
    name,
    capabilities: [...LIVE_CAPABILITIES, "jump"],
    launchTypes: async () =>
      custom.launchJson
        ? { [custom.launchJson.type]: { forms: ["program"], programKey: custom.launchJson.program } }
        : {},
    async claims(request) {
      const address = request.kind === "attach" ? tcpAddress(request.endpoint) : undefined;
      if (address) return address.port === custom.port && isLoopbackHost(address.host);
      const program = await launchedProgram(request);
      return !!program && !!custom.extensions?.includes(extname(program.path).toLowerCase());
    },
    diagnose: async () => (await import("./adapter.ts")).diagnose(name, custom),
    load: loaderOf(name, async () => (await import("./adapter.ts")).customAdapter(name, custom)),
  };
}

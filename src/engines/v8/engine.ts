import type { Engine } from "../../debugger/engine.ts";
import type { AdapterSettings } from "../../debugger/settings.ts";
import { RingsideError } from "../../errors.ts";
import { browserSocket, parseEndpoint } from "./endpoint.ts";
import { launchNode } from "./node/launch.ts";

export function createEngine(settings: AdapterSettings): Engine {
  return {
    async open(request, context) {
      if (request.kind === "launch" && request.form === "url")
        return (await import("./browser/launch.ts")).launchBrowser(request, context, settings);
      if (request.kind === "launch") return launchNode(request, context, settings.node);
      if (request.kind !== "attach") throw new RingsideError("UNSUPPORTED", "The inspector opens no dumps.");
      const address = parseEndpoint(request.endpoint ?? "");
      const socket = address && (await browserSocket(address));
      if (address && socket)
        return (await import("./browser/attach.ts")).attachBrowser(request, address, socket, context, settings);
      return (await import("./node/attach.ts")).attachNode(request, context, settings.node);
    },
  };
}

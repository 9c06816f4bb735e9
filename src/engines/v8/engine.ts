import type { Engine } from "../../debugger/engine.ts";
import type { AdapterSettings } from "../../debugger/settings.ts";
import { RingsideError } from "../../errors.ts";
import { isBrowser } from "./endpoint.ts";
import { launchNode } from "./node/launch.ts";

export function createEngine(settings: AdapterSettings): Engine {
  return {
    async open(request, context) {
      if (request.kind === "launch" && request.form === "url")
        return (await import("./browser/launch.ts")).launchBrowser(request, context, settings);
      if (request.kind === "launch") return launchNode(request, context, settings.node);
      if (request.kind === "attach") {
        if (request.endpoint !== undefined && (await isBrowser(request.endpoint))) {
          if (request.noninvasive)
            throw new RingsideError(
              "UNSUPPORTED",
              "A page cannot be attached to noninvasively, as its scripts are paused when they load.",
            );
          return (await import("./browser/attach.ts")).attachBrowser(
            request.endpoint,
            context,
            settings,
            request.options,
          );
        }
        return (await import("./node/attach.ts")).attachNode(request, context, settings.node);
      }
      throw new RingsideError("UNSUPPORTED", "The inspector opens no dumps.");
    },
  };
}

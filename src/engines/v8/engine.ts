import type { Engine } from "../../debugger/engine.ts";
import type { AdapterSettings } from "../../debugger/settings.ts";
import { RingsideError } from "../../errors.ts";
import { launchNode } from "./node/launch.ts";

export function createEngine(settings: AdapterSettings): Engine {
  return {
    async open(request, context) {
      if (request.kind === "launch") return launchNode(request, context, settings.node);
      throw new RingsideError("UNSUPPORTED", "The inspector opens no dumps.");
    },
  };
}

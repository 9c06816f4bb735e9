import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { ErrorCode, McpError } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";

type Registration = Parameters<Server["setRequestHandler"]>;

/** The SDK's server, except that a client's mistake is not reported as an internal error. */
export class CheckedServer extends Server {
  override setRequestHandler(...[schema, handler]: Registration): void {
    const strict = schema as z.ZodObject<{ method: z.ZodLiteral<string> }>;
    super.setRequestHandler(z.looseObject({ method: strict.shape.method }), (request, extra) => {
      const parsed = strict.safeParse(request);
      if (parsed.success) return handler(parsed.data, extra);
      throw new McpError(ErrorCode.InvalidParams, z.prettifyError(parsed.error));
    });
  }

  /** A server that declares no tasks answers such a request like any other. */
  protected override assertTaskHandlerCapability(): void {}
}

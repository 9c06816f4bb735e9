import { z } from "zod";
import { word, words } from "./configuration.ts";
import { address, type DebuggerType, endpointFrom, executableIn, flag, hostName, port, reachesHost } from "./type.ts";

export const python: DebuggerType = {
  engine: "debugpy",
  forms: ["program", "module"],
  children: "subProcess",
  endpoint(configuration) {
    configuration.refuse(["listen"], "Have the program call debugpy.listen, and use connect.");
    const connect = configuration.essential("connect", z.object({ host: hostName.optional(), port }));
    return connect ? address(connect.host, connect.port) : endpointFrom(configuration, "host", "port");
  },
  settings(configuration, program) {
    for (const key of ["justMyCode", "django", "jinja", "pyramid", "gevent", "showReturnValue"])
      configuration.pass(key, flag);
    const mapping = z.object({ localRoot: word.transform((path) => configuration.resolve(path)), remoteRoot: word });
    configuration.pass("pathMappings", z.array(mapping).max(100));
    if (program === undefined) return;
    // The interpreter may be asked to run the adapter too.
    for (const key of ["pythonPath", "python"])
      configuration.pass(key, executableIn(configuration), reachesHost, "python");
    configuration.pass("pythonArgs", words);
  },
};

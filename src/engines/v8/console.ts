import type { Output } from "../../debugger/model.ts";
import type { Channel } from "./channel.ts";
import { previewOf } from "./preview.ts";
import type { P } from "./protocol.ts";

const PROBLEMS = ["error", "warning", "assert"];

/** Where there are no streams to read, the console and uncaught errors stand for them. */
export function followConsole(channel: Channel, output: (output: Output) => void): void {
  channel.on("Runtime.consoleAPICalled", ({ type, args }) => {
    if (args.length > 0) output({ stream: PROBLEMS.includes(type) ? "stderr" : "stdout", text: `${lineOf(args)}\n` });
  });
  channel.on("Runtime.exceptionThrown", ({ exceptionDetails: { text, exception } }) =>
    output({ stream: "stderr", text: `${text}${exception ? ` ${previewOf(exception)}` : ""}\n` }),
  );
}

function lineOf(args: P.Runtime.RemoteObject[]): string {
  const [first = "", ...rest] = args.map((one) => (one.type === "string" ? String(one.value) : previewOf(one)));
  const filled = first.replace(/%[sdifoOc]/g, (mark) => {
    const value = rest.shift();
    return value === undefined ? mark : mark === "%c" ? "" : value;
  });
  return [filled, ...rest].join(" ");
}

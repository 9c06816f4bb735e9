// Run by the keeper if the server was killed: takes what is ours out of the person's LLDB.
import type { Address } from "./address.ts";
import { Instance } from "./instance.ts";
import { Rpc } from "./rpc.ts";

export interface Orders {
  address: Address;
  debugger: number;
  commands: string[];
  /** We made that debugger. */
  created: boolean;
}

export async function carryOut({ address, debugger: id, commands, created }: Orders): Promise<void> {
  const instance = await Instance.greet(new Rpc(address));
  for (const command of commands) await instance.command(id, command);
  if (created) await instance.delete(id);
}

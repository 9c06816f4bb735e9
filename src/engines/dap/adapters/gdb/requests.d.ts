// What the extension adds to the protocol. Addresses and register values are text, so that 64 bits survive.
declare module "../../protocol/messages.ts" {
  interface Requests {
    "ringside/command": [
      { text: string; frameId?: number; mayCall: boolean },
      { output: string; cut?: "size" | "resumed" },
    ];
    "ringside/fault": [
      { threadId: number },
      { pc: string; sp?: string; code?: number; address?: string; thrown?: string },
    ];
    "ringside/locate": [{ address: string }, { location: string }];
    "ringside/address": [{ expression: string; frameId: number; mayCall: boolean }, { address: string }];
    "ringside/places": [
      { names: string[] } | { file: string; line: number },
      { places: { address: string; module: string }[] },
    ];
    "ringside/sourceFiles": [{ name: string }, { files: string[] }];
    "ringside/rustPrinters": [{ file: string }, unknown];
    "ringside/stopAtLoads": [{ on: boolean }, unknown];
    "ringside/regions": [object, { regions: { start: string; end: string; access: string; name: string }[] }];
    "ringside/find": [{ pattern: string; start: string; end: string; limit: number }, { matches: string[] }];
    "ringside/registers": [
      { frameId: number; names?: string[] },
      { registers: { name: string; value: string; bits: number }[]; unknown?: string },
    ];
    "ringside/setRegister": [{ threadId: number; name: string; value: string }, unknown];
    "ringside/setFilter": [{ id?: number; passes: number; rules: object }, unknown];
    "ringside/clearFilters": [object, unknown];
    "ringside/saveCore": [{ path: string }, unknown];
  }
  interface Events {
    "ringside/resumed": object;
  }
}

export {};

// What the host needs of Windows itself.
import type Koffi from "koffi";
import { Refusal } from "../protocol.ts";

const CTRL_BREAK_EVENT = 1;

/**
 * Only the library's console control handler halts a debuggee. A thread that starts at CtrlRoutine calls this process's
 * handlers as a console would, without needing one and without signalling any other process.
 */
export function breakSender(koffi: typeof Koffi): () => void {
  const kernel32 = koffi.load("kernel32.dll");
  const moduleHandle = kernel32.func("uint64 GetModuleHandleA(str)");
  const procAddress = kernel32.func("uint64 GetProcAddress(uint64, str)");
  const createThread = kernel32.func("uint64 CreateThread(uint64, uint64, uint64, uint64, uint32, uint64)");
  const closeHandle = kernel32.func("int32 CloseHandle(uint64)");
  const routine = ["kernel32.dll", "kernelbase.dll"]
    .map((name) => procAddress(moduleHandle(name), "CtrlRoutine"))
    .find(Boolean);
  if (!routine) throw new Refusal("no break");
  return () => closeHandle(createThread(0, 0, routine, CTRL_BREAK_EVENT, 0, 0));
}

export function isAdministrator(koffi: typeof Koffi): boolean {
  return koffi.load("shell32.dll").func("int32 IsUserAnAdmin()")() !== 0;
}

// How a process's memory is laid out, for dumps that are written without the engine's writer.
#include "debugger.h"

namespace ringside {
namespace {

Value memoryRegions(Debugger& debugger, const Value& arguments) {
  const ULONG64 last = arguments["last"].u64();
  List regions;
  MEMORY_BASIC_INFORMATION64 region{};
  for (ULONG64 address = 0; address <= last && SUCCEEDED(debugger.memory->QueryVirtual(address, &region));) {
    if (debugger.thread.cancelled()) throw EngineError{E_ABORT, "Listing memory"};
    regions.push_back(Record{{"base", region.BaseAddress},
                             {"size", region.RegionSize},
                             {"allocationBase", region.AllocationBase},
                             {"allocationProtection", region.AllocationProtect},
                             {"state", region.State},
                             {"protection", region.Protect},
                             {"type", region.Type}});
    const ULONG64 next = region.BaseAddress + region.RegionSize;
    if (next <= address) break;
    address = next;
  }
  return regions;
}

Value threadBlock(Debugger& debugger, const Value& arguments) {
  debugger.view.borrow(arguments["scope"]);
  ULONG64 address = 0;
  check(debugger.system->GetCurrentThreadTeb(&address), "GetCurrentThreadTeb");
  return address;
}

}  // namespace

Methods regionMethods() { return {{"memoryRegions", memoryRegions}, {"threadBlock", threadBlock}}; }

}  // namespace ringside

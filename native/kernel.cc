// Attaching to a live kernel (IDebugClient).
#include "debugger.h"

namespace ringside {
namespace {

// Without `connection`, it is the kernel of this machine.
Value attachKernel(Debugger& debugger, const Value& arguments) {
  if (!arguments["connection"]) {
    check(debugger.client->AttachKernelWide(DEBUG_ATTACH_LOCAL_KERNEL, nullptr), "AttachKernel");
    return {};
  }
  // The engine may use it until the first event.
  static std::wstring connection;
  connection = arguments["connection"].text();
  check(debugger.client->AttachKernelWide(DEBUG_ATTACH_KERNEL_CONNECTION, connection.c_str()), "AttachKernel");
  return {};
}

}  // namespace

Methods kernelMethods() { return {{"attachKernel", attachKernel}}; }

}  // namespace ringside

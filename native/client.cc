// Opening and ending targets (IDebugClient).
#include "debugger.h"

namespace ringside {
namespace {

Value libraries(Debugger& debugger, const Value&) { return describeLibraries(debugger.libraries); }

Value openDump(Debugger& debugger, const Value& arguments) {
  check(debugger.client->OpenDumpFileWide(arguments["path"].text().c_str(), 0), "OpenDumpFile");
  check(debugger.control->WaitForEvent(0, INFINITE), "WaitForEvent");
  return {};
}

Value endSession(Debugger& debugger, const Value& arguments) {
  debugger.events.consult(false);
  debugger.view.forget();
  check(debugger.client->EndSession(arguments["flags"].u32()), "EndSession");
  return {};
}

}  // namespace

Methods clientMethods() { return {{"libraries", libraries}, {"openDump", openDump}, {"endSession", endSession}}; }

}  // namespace ringside

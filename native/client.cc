// Opening and ending targets (IDebugClient).
#include "debugger.h"
#include "file_fence.h"

namespace ringside {
namespace {

Value libraries(Debugger& debugger, const Value&) { return describeLibraries(debugger.libraries); }

Value permitPaths(Debugger&, const Value& arguments) {
  for (const Value& path : arguments["paths"].list()) permitPath(path.text());
  return {};
}

Value openDump(Debugger& debugger, const Value& arguments) {
  permitPath(arguments["path"].text());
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

Methods clientMethods() {
  return {{"libraries", libraries}, {"permitPaths", permitPaths}, {"openDump", openDump}, {"endSession", endSession}};
}

}  // namespace ringside

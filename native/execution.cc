// Running, stepping and waiting (IDebugControl).
#include "debugger.h"

namespace ringside {
namespace {

// Left alone, the engine stops at the first chance of many exceptions, whatever the event callback answers.
void stopAtSecondChanceOnly(Debugger& debugger) {
  ULONG events = 0, specific = 0, arbitrary = 0;
  check(debugger.control->GetNumberEventFilters(&events, &specific, &arbitrary), "GetNumberEventFilters");
  for (ULONG index = events; index < events + specific; index++) {
    DEBUG_EXCEPTION_FILTER_PARAMETERS filter{};
    if (FAILED(debugger.control->GetExceptionFilterParameters(1, nullptr, index, &filter))) continue;
    if (filter.ExecutionOption != DEBUG_FILTER_BREAK) continue;
    filter.ExecutionOption = DEBUG_FILTER_SECOND_CHANCE_BREAK;
    debugger.control->SetExceptionFilterParameters(1, &filter);
  }
}

Value goLive(Debugger& debugger, const Value&) {
  check(debugger.control->AddEngineOptions(DEBUG_ENGOPT_INITIAL_BREAK), "AddEngineOptions");
  stopAtSecondChanceOnly(debugger);
  debugger.events.consult(true);
  return {};
}

ULONG statusOf(Debugger& debugger) {
  ULONG status = DEBUG_STATUS_NO_DEBUGGEE;
  debugger.control->GetExecutionStatus(&status);
  return status;
}

Value setStatus(Debugger& debugger, const Value& arguments) {
  debugger.view.settle(arguments["scope"]);
  debugger.control->SetCodeLevel(arguments["byLine"].flag() ? DEBUG_LEVEL_SOURCE : DEBUG_LEVEL_ASSEMBLY);
  check(debugger.control->SetExecutionStatus(arguments["status"].u32()), "SetExecutionStatus");
  return {};
}

// Never with a timeout: one that expires leaves the target suspended.
Value wait(Debugger& debugger, const Value&) {
  debugger.view.forget();
  const HRESULT code = debugger.control->WaitForEvent(0, INFINITE);
  debugger.client->FlushCallbacks();
  return Record{{"hresult", static_cast<uint32_t>(code)}, {"output", debugger.output.take().text}};
}

Value lastEvent(Debugger& debugger, const Value&) {
  ULONG type = 0, process = 0, thread = 0, frame = 0;
  union {
    DEBUG_LAST_EVENT_INFO_EXCEPTION exception;
    DEBUG_LAST_EVENT_INFO_BREAKPOINT breakpoint;
  } extra{};
  debugger.control->GetLastEventInformation(&type, &process, &thread, &extra, sizeof extra, nullptr, nullptr, 0,
                                            nullptr);
  const ULONG status = statusOf(debugger);
  if (status == DEBUG_STATUS_BREAK && type != DEBUG_EVENT_EXCEPTION) {
    debugger.symbols->GetCurrentScopeFrameIndexEx(DEBUG_FRAME_DEFAULT, &frame);
  }
  Record event{{"status", status}, {"frame", frame}, {"type", type}, {"process", process}};
  if (type == DEBUG_EVENT_EXCEPTION) {
    event.push_back({"record", describeException(extra.exception.ExceptionRecord)});
    event.push_back({"firstChance", extra.exception.FirstChance != 0});
  }
  return event;
}

Value threadContext(Debugger& debugger, const Value& arguments) {
  debugger.view.borrow(arguments["scope"]);
  return debugger.view.threadContext();
}

}  // namespace

Methods executionMethods() {
  return {{"goLive", goLive},
          {"setStatus", setStatus},
          {"wait", wait},
          {"lastEvent", lastEvent},
          {"threadContext", threadContext}};
}

}  // namespace ringside

#include "debug_port.h"

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "../sandbox/imports.h"
#include "../wine/wine.h"
#include "loader.h"

namespace ringside {
namespace {

// The start of DBGUI_WAIT_STATE_CHANGE, and some values of its `state`.
struct StateChange {
  int state;
  HANDLE process, thread;
  EXCEPTION_RECORD exception;
};
constexpr int kThreadExit = 4, kProcessExit = 5, kException = 6, kSingleStep = 8;
constexpr DWORD kWow64SingleStep = 0x4000001e, kWow64Breakpoint = 0x4000001f, kTrapFlag = 0x100;
constexpr LONG kTimedOut = 0x102;
// In units of 100 ns. The instruction may be a system call that blocks, or the program may have suspended its thread.
constexpr LONGLONG kLongestStep = 2'000'000;
// For a thread that has been continued to get out of its trap.
constexpr ULONGLONG kLeavingTrapMs = 100;
constexpr ULONGLONG kUntilContinued = ~ULONGLONG{};

const HMODULE ntdll = GetModuleHandleW(L"ntdll.dll");
const auto realWait = exported<LONG(NTAPI*)(HANDLE, BOOLEAN, LONGLONG*, StateChange*)>(ntdll, "NtWaitForDebugEvent");
const auto realContinue = exported<LONG(NTAPI*)(HANDLE, void*, LONG)>(ntdll, "NtDebugContinue");
const auto realDetach = exported<LONG(NTAPI*)(HANDLE, HANDLE)>(ntdll, "NtRemoveProcessDebug");

struct Thread {
  std::shared_ptr<void> handle;
  // The breakpoint that it is being stepped from.
  void* leaving = nullptr;
};

// In ticks.
std::atomic<ULONGLONG> inTrapUntil = 0;

// Only the engine's thread comes here.
std::map<DWORD, std::map<DWORD, Thread>> processes;
std::vector<std::shared_ptr<void>> suspended;
struct {
  DWORD process, thread;
  void* breakpoint;
  bool isRepeat;
} current;
struct {
  DWORD process, thread;
} stepping;

void resumeOthers() {
  for (const auto& thread : suspended) ResumeThread(thread.get());
  suspended.clear();
}

bool isStepping(HANDLE thread) {
  CONTEXT context{};
  WOW64_CONTEXT context32{};
  context.ContextFlags = CONTEXT_CONTROL;
  context32.ContextFlags = WOW64_CONTEXT_CONTROL;
  if (Wow64GetThreadContext(thread, &context32) && context32.EFlags & kTrapFlag) return true;
  return GetThreadContext(thread, &context) && context.EFlags & kTrapFlag;
}

void noteEvent(const StateChange& change) {
  current = {HandleToUlong(change.process), HandleToUlong(change.thread), nullptr, false};
  if (current.thread == stepping.thread || change.state == kProcessExit) stepping = {};
  if (change.state == kProcessExit) return void(processes.erase(current.process));
  if (change.state == kThreadExit) return void(processes[current.process].erase(current.thread));
  Thread& thread = processes[current.process][current.thread];
  if (!thread.handle) {
    const DWORD access = THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION;
    thread.handle.reset(OpenThread(access, FALSE, current.thread), CloseHandle);
  }
  const DWORD code = change.state >= kException && change.state <= kSingleStep ? change.exception.ExceptionCode : 0;
  if (code == EXCEPTION_BREAKPOINT || code == kWow64Breakpoint) current.breakpoint = change.exception.ExceptionAddress;
  if (current.breakpoint || code == EXCEPTION_SINGLE_STEP || code == kWow64SingleStep) inTrapUntil = kUntilContinued;
  // A step that was completed would have been an event in between.
  current.isRepeat = current.breakpoint && current.breakpoint == thread.leaving;
  thread.leaving = nullptr;
}

LONG NTAPI wait(HANDLE port, BOOLEAN alertable, LONGLONG* timeout, StateChange* change) {
  LONGLONG brief = -kLongestStep;
  LONG status = suspended.empty() ? kTimedOut : realWait(port, alertable, &brief, change);
  resumeOthers();
  if (status == kTimedOut) {
    stepping = {};
    status = realWait(port, alertable, timeout, change);
  }
  if (status != 0) return status;
  noteEvent(*change);
  setHaltedProcess(current.process);
  return status;
}

LONG NTAPI resume(HANDLE port, void* client, LONG status) {
  setHaltedProcess(0);
  // With several processes, any one's event can interrupt the step.
  if (current.breakpoint && (processes[current.process].size() > 1 || processes.size() > 1)) {
    Thread& own = processes[current.process][current.thread];
    if (isStepping(own.handle.get())) {
      own.leaving = current.breakpoint;
      stepping = {current.process, current.thread};
    }
  }
  // An event such as a thread's start can come in between, and leaves the breakpoint out.
  if (stepping.thread) {
    for (const auto& [id, other] : processes[stepping.process]) {
      if (id != stepping.thread && SuspendThread(other.handle.get()) != ~DWORD{}) suspended.push_back(other.handle);
    }
  }
  current = {};
  const LONG result = realContinue(port, client, status);
  if (inTrapUntil == kUntilContinued) inTrapUntil = GetTickCount64() + kLeavingTrapMs;
  return result;
}

LONG NTAPI detach(HANDLE process, HANDLE port) {
  setHaltedProcess(0);
  resumeOthers();
  stepping = {};
  inTrapUntil = 0;
  processes.erase(GetProcessId(process));
  return realDetach(process, port);
}

// The engine does not import these three, but asks for them.
void* WINAPI findExport(HMODULE library, const char* name) {
  auto* const real = reinterpret_cast<void*>(GetProcAddress(library, name));
  if (real == reinterpret_cast<void*>(realWait)) return reinterpret_cast<void*>(wait);
  if (real == reinterpret_cast<void*>(realContinue)) return reinterpret_cast<void*>(resume);
  return real == reinterpret_cast<void*>(realDetach) ? reinterpret_cast<void*>(detach) : real;
}

}  // namespace

void watchDebugPort(HMODULE dbgeng) { redirectImport(dbgeng, "GetProcAddress", findExport); }

bool isRepeatedHit() { return current.isRepeat; }

bool mayBeInTrap() { return GetTickCount64() < inTrapUntil; }

}  // namespace ringside

// The engine's interfaces and our callbacks. Made and used on the engine thread alone, except for `SetInterrupt`.
#pragma once

#include <map>
#include <string>

#include "callbacks.h"
#include "com.h"
#include "loader.h"
#include "remote.h"
#include "view.h"

namespace ringside {

struct Debugger {
  Debugger(const std::wstring& folder, EngineThread& engineThread, const Emit& emitEvent);
  // Joins the debug server at `connection`, and sets nothing there but what belongs to our own client.
  Debugger(const Debugger& local, const std::wstring& connection);

  // dbghelp knows the current process by the engine's handle for it, in dumps too.
  HANDLE symbolHandle() const;
  uint32_t awaitAnswer();

  EngineThread& thread;
  const Emit emit;
  const Libraries libraries;
  const Com<IDebugClient5> client;
  const Com<IDebugControl5> control;
  const Com<IDebugSymbols5> symbols;
  const Com<IDebugRegisters2> registers;
  const Com<IDebugDataSpaces4> memory;
  const Com<IDebugSystemObjects4> system;
  const Com<IDebugAdvanced3> advanced;
  OutputCapture output;
  InputRefusal input;
  EventRelay events;
  View view;
  // Only in a joined session.
  std::optional<Guest> guest;

 private:
  Debugger(EngineThread& engineThread, const Emit& emitEvent, const Libraries& loaded, const std::wstring* connection);
};

// Makes a thread current, which for a live kernel's processor takes an exchange with the kernel.
void selectThread(Debugger& debugger, ULONG thread);

// src/engines/dbgeng/addon.ts has the arguments and result of each method.
using Method = Value (*)(Debugger& debugger, const Value& arguments);
using Methods = std::map<std::string, Method>;

Methods breakpointMethods();
Methods clientMethods();
Methods controlMethods();
Methods executionMethods();
Methods kernelMethods();
Methods memoryMethods();
Methods moduleMethods();
Methods processMethods();
Methods regionMethods();
Methods registerMethods();
Methods remoteMethods();
Methods stackMethods();
Methods symbolRowMethods();
Methods symbolMethods();
Methods threadMethods();
Methods typeMethods();
Methods variableMethods();

}  // namespace ringside

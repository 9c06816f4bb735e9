// The JavaScript boundary: arguments are copied here, the work runs on the engine thread, results come back in order.
#include <atomic>
#include <exception>

#include "conversion.h"
#include "debug_port.h"
#include "debugger.h"

// After windows.h, which it needs.
#include <psapi.h>

namespace ringside {
namespace {

constexpr size_t kDiagnosticOutputLimit = 2000;

// Never destroyed: the engine thread may be inside the engine when the process exits.
EngineThread& engineThread = *new EngineThread;
std::atomic<Debugger*> debugger = nullptr;
Napi::ThreadSafeFunction toJavaScript;

// From here on every call goes to the server's engine. The local one stays, unused.
Value joinServer(Debugger& local, const Value& arguments) {
  debugger = new Debugger(local, arguments["connection"].text());
  return {};
}

Method findMethod(const std::string& name) {
  static const Methods all = [] {
    Methods methods{{"joinServer", joinServer}};
    for (const auto family : {breakpointMethods, clientMethods, controlMethods,   dotnetMethods, executionMethods,
                              expressionMethods, kernelMethods, memoryMethods,    moduleMethods, processMethods,
                              registerMethods,   remoteMethods, symbolRowMethods, stackMethods,  symbolMethods,
                              systemMethods,     threadMethods, traceMethods,     typeMethods,   variableMethods}) {
      methods.merge(family());
    }
    return methods;
  }();
  const auto found = all.find(name);
  if (found == all.end()) throw EngineError{E_NOTIMPL, "Finding the method " + name};
  return found->second;
}

void emit(Value event) {
  toJavaScript.BlockingCall(
      [event = std::move(event)](Napi::Env env, Napi::Function listener) { listener.Call({toJs(env, event)}); });
}

void reject(Napi::Promise::Deferred promise, EngineError error) {
  toJavaScript.BlockingCall([promise, error = std::move(error)](Napi::Env env, Napi::Function) {
    const auto rejection = Napi::Error::New(env, error.operation);
    rejection.Set("hresult", toJs(env, static_cast<uint32_t>(error.code)));
    rejection.Set("output", toJs(env, error.output));
    promise.Reject(rejection.Value());
  });
}

Napi::Value submit(Napi::Env env, uint32_t id, std::function<Value()> work) {
  const auto promise = Napi::Promise::Deferred::New(env);
  engineThread.post(id, [promise, work = std::move(work)] {
    try {
      toJavaScript.BlockingCall(
          [promise, result = work()](Napi::Env settling, Napi::Function) { promise.Resolve(toJs(settling, result)); });
    } catch (EngineError& error) {
      if (debugger && error.output.empty()) error.output = debugger.load()->output.take().text;
      reject(promise, std::move(error));
    } catch (const std::exception& error) {
      reject(promise, {E_FAIL, error.what()});
    }
  });
  return promise.Promise();
}

// start(folder, listener)
Napi::Value start(const Napi::CallbackInfo& call) {
  if (toJavaScript) throw Napi::Error::New(call.Env(), "The engine was started already");
  const std::u16string folder = call[0].As<Napi::String>().Utf16Value();
  toJavaScript = Napi::ThreadSafeFunction::New(call.Env(), call[1].As<Napi::Function>(), "dbgeng", 0, 1);
  engineThread.start();
  return submit(call.Env(), 0, [folder] {
    debugger = new Debugger(std::wstring(folder.begin(), folder.end()), engineThread, emit);
    return Value();
  });
}

// invoke(id, method, arguments)
Napi::Value invoke(const Napi::CallbackInfo& call) {
  const std::string name = call[1].As<Napi::String>();
  return submit(call.Env(), call[0].As<Napi::Number>(), [name, arguments = fromJs(call[2])] {
    Debugger* const engine = debugger;
    if (!engine) throw EngineError{E_UNEXPECTED, "Calling an engine that did not load"};
    engine->output.begin(kDiagnosticOutputLimit, false);
    if (engineThread.cancelled()) throw EngineError{E_ABORT, name};
    const auto method = [&] {
      if (arguments["inProcess"]) engine->view.borrowProcess(arguments["inProcess"].u32());
      return findMethod(name)(*engine, arguments);
    };
    if (engine->remote) return callAsRemoteClient(*engine, name, method, arguments);
    // Clears an interrupt that was meant for an earlier call. In a joined session it could be the person's.
    engine->control->GetInterrupt();
    return method();
  });
}

void interrupt(ULONG flags) {
  if (Debugger* const engine = debugger) engine->control->SetInterrupt(flags);
}

// cancel(id)
void cancel(const Napi::CallbackInfo& call) {
  engineThread.cancel(call[0].As<Napi::Number>(), [] { interrupt(DEBUG_INTERRUPT_PASSIVE); });
}

// breakIn(): the caller repeats it until the target halts.
void breakIn(const Napi::CallbackInfo&) {
  // Writing many breakpoints can hold the target for seconds after the call that resumed it. See BreakInWatch.
  if (underWine() && mayBeInTrap()) return;
  if (Debugger* const engine = debugger) engine->breakIns.sent();
  interrupt(DEBUG_INTERRUPT_ACTIVE);
}

// answer(status)
void answer(const Napi::CallbackInfo& call) { engineThread.answer(call[0].As<Napi::Number>()); }

// halt(code): leaves without running any DLL's exit code, which could wait for ever on the engine thread.
void halt(const Napi::CallbackInfo& call) {
  TerminateProcess(GetCurrentProcess(), call[0].As<Napi::Number>().Uint32Value());
}

// privateBytes(): what the process has allocated. Unlike its working set, this leaves out a dump that is mapped.
Napi::Value privateBytes(const Napi::CallbackInfo& call) {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return Napi::Number::New(call.Env(), static_cast<double>(counters.PagefileUsage));
}

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  exports.Set("start", Napi::Function::New(env, start));
  exports.Set("invoke", Napi::Function::New(env, invoke));
  exports.Set("cancel", Napi::Function::New(env, cancel));
  exports.Set("breakIn", Napi::Function::New(env, breakIn));
  exports.Set("answer", Napi::Function::New(env, answer));
  exports.Set("halt", Napi::Function::New(env, halt));
  exports.Set("privateBytes", Napi::Function::New(env, privateBytes));
  return exports;
}

}  // namespace
}  // namespace ringside

using ringside::initialise;
NODE_API_MODULE(ringside, initialise)

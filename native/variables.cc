// Where locals and the results of expressions are, and of what type (symbol groups and typed data).
#include <cstring>

#include "aliases.h"
#include "registers.h"

namespace ringside {
namespace {

Value locals(Debugger& debugger, const Value& arguments) {
  debugger.view.borrow(arguments["scope"]);
  IDebugSymbolGroup2* created = nullptr;
  if (FAILED(debugger.symbols->GetScopeSymbolGroup2(DEBUG_SCOPE_GROUP_LOCALS, nullptr, &created))) return List{};
  const Com<IDebugSymbolGroup2> group(created);
  ULONG count = 0;
  check(group->GetNumberSymbols(&count), "GetNumberSymbols");
  List all;
  for (ULONG index = 0; index < count; index++) {
    DEBUG_SYMBOL_PARAMETERS parameters{};
    if (FAILED(group->GetSymbolParameters(index, 1, &parameters))) continue;
    Record local{{"name", readText([&](PWSTR buffer, ULONG size, PULONG needed) {
                    return group->GetSymbolNameWide(index, buffer, size, needed);
                  })},
                 {"module", parameters.Module},
                 {"type", parameters.TypeId},
                 {"isArgument", (parameters.Flags & DEBUG_SYMBOL_IS_ARGUMENT) != 0}};
    ULONG64 address = 0;
    ULONG inRegister = 0;
    if (group->GetSymbolOffset(index, &address) == S_OK) {
      local.push_back({"address", address});
    } else if (group->GetSymbolRegister(index, &inRegister) == S_OK) {
      local.push_back({"bytes", readRegister(debugger, inRegister)});
    } else {
      local.push_back({"text", readText([&](PWSTR buffer, ULONG size, PULONG needed) {
                         return group->GetSymbolValueTextWide(index, buffer, size, needed);
                       })});
    }
    all.push_back(std::move(local));
  }
  return all;
}

// Unlike the evaluator, a symbol group can write a variable that lives in a register.
Value writeLocal(Debugger& debugger, const Value& arguments) {
  debugger.view.borrow(arguments["scope"]);
  IDebugSymbolGroup2* created = nullptr;
  check(debugger.symbols->CreateSymbolGroup2(&created), "CreateSymbolGroup");
  const Com<IDebugSymbolGroup2> group(created);
  const HiddenAliases hidden(debugger.control.get(), arguments["name"].text() + L" " + arguments["value"].text());
  ULONG index = DEBUG_ANY_ID;
  check(group->AddSymbolWide(arguments["name"].text().c_str(), &index), "AddSymbol");
  check(group->WriteSymbolWide(index, arguments["value"].text().c_str()), "WriteSymbol");
  return {};
}

// DEBUG_TYPED_DATA and EXT_TYPED_DATA, which the engine's package has no header for.
struct TypedData {
  ULONG64 module, address, engineHandle, data;
  ULONG size, flags, type, innerType, tag, inRegister;
  ULONG64 internal[9];
};

struct TypedRequest {
  ULONG operation, flags;
  TypedData in, out;
  ULONG textOffset, in32, out32;
  ULONG64 in64, out64;
  ULONG buffers[6];
  HRESULT status;
  ULONG64 reserved[8];
};

constexpr ULONG kRelease = 1, kEvaluate = 5, kDereference = 13;
constexpr size_t kFailureOutputLimit = 8000;
constexpr ULONG kInMemory = 1;

HRESULT request(Debugger& debugger, TypedRequest& header, const std::string& text) {
  header.textOffset = text.empty() ? 0 : sizeof header;
  Bytes buffer = bytesOf(header);
  buffer.insert(buffer.end(), text.c_str(), text.c_str() + text.size() + 1);
  const auto size = static_cast<ULONG>(buffer.size());
  const HRESULT code =
      debugger.advanced->Request(DEBUG_REQUEST_EXT_TYPED_DATA_ANSI, buffer.data(), size, buffer.data(), size, nullptr);
  std::memcpy(&header, buffer.data(), sizeof header);
  return FAILED(code) ? code : header.status;
}

// The engine takes typed expressions in the system's code page only.
std::string narrow(const std::wstring& text) {
  const int units = static_cast<int>(text.size());
  std::string converted(text.size() * 4, '\0');
  converted.resize(WideCharToMultiByte(CP_ACP, WC_NO_BEST_FIT_CHARS, text.data(), units, converted.data(), units * 4,
                                       nullptr, nullptr));
  return converted;
}

void release(Debugger& debugger, const TypedData& data) {
  TypedRequest releasing{};
  releasing.operation = kRelease;
  releasing.in = data;
  request(debugger, releasing, "");
}

// The engine makes up pointer types that no PDB holds, as for `&x`. Only following one tells what it points to.
Record describeResult(Debugger& debugger, const TypedData& data) {
  constexpr ULONG kPointer = 14, kMadeUp = 0x80000000;
  Record described{{"module", data.module}, {"type", data.type}, {"size", data.size}};
  if (data.tag != kPointer || data.type < kMadeUp) return described;
  TypedRequest following{};
  following.operation = kDereference;
  following.in = data;
  const bool followed = SUCCEEDED(request(debugger, following, ""));
  described.push_back({"isMadeUpPointer", true});
  if (!followed) return described;
  described.push_back({"target", describeResult(debugger, following.out)});
  release(debugger, following.out);
  return described;
}

// A typed request fails in silence; only the command prints why.
void printFailure(Debugger& debugger, const std::wstring& expression) {
  debugger.output.begin(kFailureOutputLimit, false);
  executeVerbatim(debugger.control.get(), DEBUG_OUTCTL_THIS_CLIENT, L"?? " + expression);
  debugger.client->FlushCallbacks();
}

Value evaluate(Debugger& debugger, const Value& arguments) {
  debugger.view.borrow(arguments["scope"]);
  const std::wstring& expression = arguments["expression"].text();
  const HiddenAliases hidden(debugger.control.get(), expression);
  TypedRequest evaluation{};
  evaluation.operation = kEvaluate;
  const HRESULT code = request(debugger, evaluation, narrow(expression));
  // Only an expression that the guard found harmless may run twice, or become part of a command.
  if (FAILED(code) && arguments["repeatable"].flag()) printFailure(debugger, expression);
  check(code, "Evaluate");
  const TypedData& result = evaluation.out;
  Record described = describeResult(debugger, result);
  described.push_back({"address", result.flags & kInMemory ? Value(result.address) : Value()});
  described.push_back({"bytes", bytesOf(result.data)});
  release(debugger, result);
  return described;
}

// Unlike `execute`, this runs in the borrowed process and leaves the user's own thread and frame selected.
Value consult(Debugger& debugger, const Value& arguments) {
  debugger.output.begin(arguments["limit"].u32(), true);
  executeVerbatim(debugger.control.get(), DEBUG_OUTCTL_THIS_CLIENT, arguments["command"].text());
  debugger.client->FlushCallbacks();
  return debugger.output.take().text;
}

}  // namespace

Methods variableMethods() {
  return {{"locals", locals}, {"writeLocal", writeLocal}, {"evaluate", evaluate}, {"consult", consult}};
}

}  // namespace ringside

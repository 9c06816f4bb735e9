// Where locals and the results of expressions are, and of what type (symbol groups and typed data).
#include <cstring>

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

constexpr ULONG kRelease = 1, kEvaluate = 5;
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

Value evaluate(Debugger& debugger, const Value& arguments) {
  debugger.view.borrow(arguments["scope"]);
  debugger.output.take();
  TypedRequest evaluation{};
  evaluation.operation = kEvaluate;
  check(request(debugger, evaluation, narrow(arguments["expression"].text())), "Evaluate");
  const TypedData result = evaluation.out;
  TypedRequest release{};
  release.operation = kRelease;
  release.in = result;
  request(debugger, release, "");
  return Record{
      {"module", result.module},       {"type", result.type},
      {"innerType", result.innerType}, {"tag", result.tag},
      {"size", result.size},           {"address", result.flags & kInMemory ? Value(result.address) : Value()},
      {"bytes", bytesOf(result.data)}};
}

}  // namespace

Methods variableMethods() { return {{"locals", locals}, {"evaluate", evaluate}}; }

}  // namespace ringside

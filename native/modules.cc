// Modules and the state of their symbols (IDebugSymbols).
#include "debugger.h"

namespace ringside {
namespace {

std::optional<std::wstring> moduleName(Debugger& debugger, ULONG which, ULONG index) {
  auto name = readText([&](PWSTR buffer, ULONG size, PULONG needed) {
    return debugger.symbols->GetModuleNameStringWide(which, index, 0, buffer, size, needed);
  });
  return name && !name->empty() ? name : std::nullopt;
}

Value modules(Debugger& debugger, const Value&) {
  ULONG loaded = 0, unloaded = 0;
  check(debugger.symbols->GetNumberModules(&loaded, &unloaded), "GetNumberModules");
  List all;
  for (ULONG index = 0; index < loaded; index++) {
    DEBUG_MODULE_PARAMETERS parameters{};
    if (debugger.symbols->GetModuleParameters(1, nullptr, index, &parameters) != S_OK) continue;
    all.push_back(Record{{"base", parameters.Base},
                         {"size", parameters.Size},
                         {"timestamp", parameters.TimeDateStamp},
                         {"symbolType", parameters.SymbolType},
                         {"alias", moduleName(debugger, DEBUG_MODNAME_MODULE, index)},
                         {"image", moduleName(debugger, DEBUG_MODNAME_IMAGE, index)},
                         {"loadedImage", moduleName(debugger, DEBUG_MODNAME_LOADED_IMAGE, index)},
                         {"symbolFile", moduleName(debugger, DEBUG_MODNAME_SYMBOL_FILE, index)}});
  }
  return all;
}

Value setSearchPath(Debugger& debugger, const Value& arguments) {
  const wchar_t* path = arguments["path"].text().c_str();
  check(debugger.symbols->SetSymbolPathWide(path), "SetSymbolPath");
  check(debugger.symbols->SetImagePathWide(path), "SetImagePath");
  return {};
}

Value reload(Debugger& debugger, const Value& arguments) {
  check(debugger.symbols->ReloadWide(arguments["arguments"].text().c_str()), "Reload");
  return {};
}

}  // namespace

Methods moduleMethods() { return {{"modules", modules}, {"setSearchPath", setSearchPath}, {"reload", reload}}; }

}  // namespace ringside

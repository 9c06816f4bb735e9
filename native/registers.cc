// Registers (IDebugRegisters).
#include "registers.h"

namespace ringside {
namespace {

size_t widthOf(ULONG type) {
  switch (type) {
    case DEBUG_VALUE_INT8:
      return 1;
    case DEBUG_VALUE_INT16:
      return 2;
    case DEBUG_VALUE_INT32:
    case DEBUG_VALUE_FLOAT32:
      return 4;
    case DEBUG_VALUE_INT64:
    case DEBUG_VALUE_FLOAT64:
    case DEBUG_VALUE_VECTOR64:
      return 8;
    case DEBUG_VALUE_FLOAT80:
      return 10;
    default:
      return 16;
  }
}

Value readRegisters(Debugger& debugger, const Value& arguments) {
  debugger.view.borrow(arguments["scope"]);
  List values;
  for (const Value& name : arguments["names"].list()) {
    ULONG index = 0;
    const bool known = SUCCEEDED(debugger.registers->GetIndexByNameWide(name.text().c_str(), &index));
    values.push_back(Record{{"name", name}, {"bytes", known ? readRegister(debugger, index) : std::nullopt}});
  }
  return values;
}

}  // namespace

std::optional<Bytes> readRegister(Debugger& debugger, ULONG index) {
  DEBUG_VALUE value{};
  if (FAILED(debugger.registers->GetValues2(DEBUG_REGSRC_FRAME, 1, &index, 0, &value))) return std::nullopt;
  return Bytes(value.RawBytes, value.RawBytes + widthOf(value.Type));
}

Methods registerMethods() { return {{"readRegisters", readRegisters}}; }

}  // namespace ringside

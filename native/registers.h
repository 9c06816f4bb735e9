#pragma once

#include "debugger.h"

namespace ringside {

// A register's bytes as the frame in view has them, or nothing if the engine cannot say.
std::optional<Bytes> readRegister(Debugger& debugger, ULONG index);

}  // namespace ringside

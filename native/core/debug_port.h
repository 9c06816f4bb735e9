// Stands between the engine and the system's debug events.
//
// To go on from a breakpoint, the engine takes it out and steps the thread, with every other thread running. Those pass
// the place unseen, and an event of theirs makes the first thread hit the breakpoint a second time. So the others are
// suspended for that one instruction, and a second hit is told from a new one.
#pragma once

#include "sdk.h"

namespace ringside {

void watchDebugPort(HMODULE dbgeng);

// Whether the current event is a hit that has been reported already.
bool isRepeatedHit();

// Whether a thread is held at a breakpoint or a step, or has only just been continued from one. From any thread.
bool mayBeInTrap();

}  // namespace ringside

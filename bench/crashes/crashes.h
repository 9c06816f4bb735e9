#pragma once

// A function that keeps a frame and a name of its own at every optimisation level.
#define FRAME __attribute__((noinline, disable_tail_calls))

// Makes the compiler take `pointer`'s memory as read, so that it stays on the stack.
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#ifdef __cplusplus
extern "C" {
#endif

int fault(int value);
int virtual_calls(int value);

#ifdef __cplusplus
}
#endif

// The simulated kernel's ntoskrnl.exe: the routines through which a real one meets its debugger.
#define EXPORT __declspec(dllexport)
typedef unsigned long long Word;

EXPORT Word KiBugCheckData[5] = {0};

EXPORT __attribute__((naked)) void DbgBreakPointWithStatus(int status) { __asm__("int3; ret"); }

__attribute__((naked)) void HalProcessorIdle(void) { __asm__("hlt; ret"); }

EXPORT void KiIdleLoop(void) {
  for (;;) HalProcessorIdle();
}

EXPORT void KeBugCheckEx(Word code, Word first, Word second, Word third, Word fourth) {
  KiBugCheckData[0] = code;
  KiBugCheckData[1] = first;
  KiBugCheckData[2] = second;
  KiBugCheckData[3] = third;
  KiBugCheckData[4] = fourth;
  DbgBreakPointWithStatus(3);
  KiIdleLoop();
}

// The processor enters here after a fault, with its record and registers on the stack.
EXPORT void KiDispatchException(Word* record, void* context) {
  KeBugCheckEx(0x7e, (int)record[0], record[2], (Word)record, (Word)context);
}

EXPORT void KiSystemStartup(void (*entry)(int), int argument) {
  entry(argument);
  KiIdleLoop();
}
